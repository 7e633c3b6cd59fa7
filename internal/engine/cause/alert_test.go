package cause

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func TestWhichAlertsHaveTheSameCause(t *testing.T) {
	const same, variant, other = "same", "variant", "other"
	said := func(job, text string) alert.Alert { return alert.Alert{Job: job, LatestError: text} }
	classed := func(class string) alert.Alert { return alert.Alert{ErrorClass: class, LatestError: "request failed"} }
	traceback := func(source string) alert.Alert {
		return said("", "Traceback (most recent call last):\n  File \"job.py\", line 3, in run\n    "+source+"\nOSError: connection refused")
	}
	long := strings.Repeat("very ", 30)
	for name, test := range map[string]struct {
		a, b alert.Alert
		want string
	}{
		"values":               {said("", "timed out after 500 ms"), said("", "timed out after 90 ms"), same},
		"the job's own name":   {said("mail", "mail: no route"), said("payout", "payout: no route"), same},
		"quoted source":        {traceback("rows = fetch_guilds() + 1"), traceback("with connect() as db:"), same},
		"fingerprints":         {classed("0123456789abcdef"), classed("fedcba9876543210"), same},
		"classes":              {classed("E404"), classed("E503"), other},
		"only the last line":   {said("", "ledger is corrupt\ncannot go on"), said("", "disk is full\ncannot go on"), other},
		"one word":             {said("", "cannot save the inventory of alice"), said("", "cannot save the inventory of bob"), variant},
		"one word of few":      {said("", "loading all the guilds\ntimeout"), said("", "loading all the guilds\ncorrupt"), other},
		"a long line's end":    {said("", long+"ledger is corrupt"), said("", long+"disk was full"), other},
		"text like a frame":    {said("", "panic(ledger)"), said("", "assert(disk)"), other},
		"no text":              {alert.Alert{Type: "a", Job: "mail"}, alert.Alert{Type: "a", Job: "payout"}, same},
		"no text, other types": {alert.Alert{Type: "a"}, alert.Alert{Type: "b"}, other},
	} {
		a, b, got := Of(test.a), Of(test.b), other
		if _, ok := a.Family(b); ok {
			got = variant
		} else if a.ID() == b.ID() {
			got = same
		}
		assert.Equal(t, test.want, got, name)
	}
}

// BenchmarkOf times what every alert costs a destination before it is stored.
func BenchmarkOf(b *testing.B) {
	for name, text := range map[string]string{
		"line":   "dial tcp db:5432: connection refused",
		"output": strings.Repeat("paid 120 coins to guild 7 in 35 ms\n", 57),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Of(alert.Alert{Job: "payout", LatestError: text})
			}
		})
	}
}
