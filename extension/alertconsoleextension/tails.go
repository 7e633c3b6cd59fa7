package alertconsoleextension

import (
	"cmp"
	"slices"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// tails returns the patterns of every log_tail, by receiver.
func (s *sources) tails() []console.Tail {
	tails := []console.Tail{}
	for _, source := range sourcesOf[console.TailSource](s) {
		tails = append(tails, source.Tails()...)
	}
	slices.SortStableFunc(tails, func(a, b console.Tail) int { return cmp.Compare(a.Receiver, b.Receiver) })
	return tails
}

// tailProblems is the part of [problems] that is about log files.
func tailProblems(tails []console.Tail) []string {
	failing := 0
	for _, tail := range tails {
		if len(tail.Problems) > 0 {
			failing++
		}
	}
	if failing == 0 {
		return nil
	}
	return []string{alert.Plural(failing, "log pattern") + " not read properly"}
}
