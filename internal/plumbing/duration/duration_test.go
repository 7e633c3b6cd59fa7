package duration

import (
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const day = 24 * time.Hour

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1.5h": 90 * time.Minute, "250ms": 250 * time.Millisecond,
		"1d": day, "0.7d": 1008 * time.Minute, "1d12h": 36 * time.Hour, "-2d": -2 * day, "2w1d": 15 * day, "1y": 365 * day,
		" 1d 30m\n": day + 30*time.Minute, "5 m": 5 * time.Minute,
	} {
		got, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	// 1M may be meant as a month, and "1 5m" as anything.
	for _, text := range []string{"", "d", "1M", "1 5m", "1.2.3d", "1day", "1d5", "999999d", "NaN", "soon"} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, "must be a duration such as", text)
	}
	_, err := Parse("300")
	assert.EqualError(t, err, "must have a unit, as in 300s or 300m")
}

func TestVar(t *testing.T) {
	var every, wait time.Duration
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	Var(flags, &every, "every", 0, "the period")
	Var(flags, &wait, "wait", time.Minute, "the wait")
	assert.Regexp(t, `the period\n.*the wait \(default 1m0s\)`, flags.FlagUsages())
	require.NoError(t, flags.Parse([]string{"--every", "1d"}))
	assert.Equal(t, []time.Duration{day, time.Minute}, []time.Duration{every, wait})
	assert.ErrorContains(t, flags.Parse([]string{"--wait", "30"}), `"--wait" flag: must have a unit`)
}
