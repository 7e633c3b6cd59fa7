package duration

import (
	"time"

	"github.com/spf13/pflag"
)

// Var is [pflag.FlagSet.DurationVar] for a flag that [Parse] reads.
func Var(flags *pflag.FlagSet, target *time.Duration, name string, value time.Duration, usage string) {
	*target = value
	flags.Var((*flag)(target), name, usage)
}

type flag time.Duration

func (*flag) Type() string { return "duration" }

func (f *flag) String() string {
	if *f == 0 {
		return "0" // The help leaves out a default that is written so.
	}
	return time.Duration(*f).String()
}

func (f *flag) Set(text string) error {
	length, err := Parse(text)
	*f = flag(length)
	return err
}
