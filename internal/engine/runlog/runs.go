package runlog

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

const (
	// A job's latest keptRuns are kept, and so are its latest keptBadRuns among those before them.
	keptRuns    = 50
	keptBadRuns = 10
	// keptOutput is how many bytes of output all the runs of a job may have.
	keptOutput = 16 << 10
)

// An Outcome says how a run ended. The numbers are stored, so add new ones last.
type Outcome uint8

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed
	Missed
	TimedOut
	// Excused is a run or a slot that could not be watched.
	Excused
	// Stale is a success of a replaced deployment, or with an old run number.
	Stale
	// Late is a missed slot whose run began after all.
	Late
)

func (o Outcome) String() string {
	return [...]string{"success", "failure", "missed", "timeout", "excused", "stale", "late"}[o]
}

// HasTime reports whether such a run has finished, so that its time is known.
func (o Outcome) HasTime() bool { return o == Succeeded || o == Stale || o == Failed }

func (o Outcome) isBad() bool { return o == Failed || o == Missed || o == TimedOut }

// A Run is a run that has ended, or a slot without one. Its text is redacted.
type Run struct {
	// At is when it began or was due, in Unix milliseconds.
	At      int64   `cbor:"1,keyasint"`
	Outcome Outcome `cbor:"2,keyasint,omitempty"`
	// Seconds is 0 if its time is not known.
	Seconds float32 `cbor:"3,keyasint,omitempty"`
	// ID tells it from other runs of the same instant.
	ID         uint64 `cbor:"4,keyasint,omitempty"`
	Host       string `cbor:"5,keyasint,omitempty"`
	Items      *int64 `cbor:"6,keyasint,omitempty"`
	ExitStatus int64  `cbor:"7,keyasint,omitempty"`
	Output     string `cbor:"8,keyasint,omitempty"`
	// OutputDropped means that its output has made way for that of other runs.
	OutputDropped bool `cbor:"9,keyasint,omitempty"`
}

func (r *Run) day() Day { return DayOf(time.UnixMilli(r.At)) }

// View returns the run as the console shows it.
func (r *Run) View() console.RunDetail {
	return console.RunDetail{
		Run:  console.Run{At: time.UnixMilli(r.At).UTC(), Outcome: r.Outcome.String(), Seconds: toMilliseconds(float64(r.Seconds))},
		Host: r.Host, Items: r.Items, ExitStatus: r.ExitStatus, Output: r.Output, OutputDropped: r.OutputDropped,
	}
}

// runs are a job's, oldest first once they are pruned.
type runs []Run

func (list runs) with(e *entry) runs {
	run := e.Run
	if former := e.Replaces; former != nil {
		i := slices.IndexFunc(list, func(r Run) bool { return r.At == former.At && r.ID == former.ID && r.Outcome == former.Outcome })
		if i >= 0 {
			run.Host = cmp.Or(run.Host, list[i].Host)
			list[i] = run
			return list
		}
	}
	if len(list) >= 4*keptRuns {
		list = list.pruned(0) // A busy job's list is not left to grow with the log.
	}
	return append(list, run)
}

// pruned keeps what the limits allow of the runs since a day.
func (list runs) pruned(since Day) runs {
	slices.SortStableFunc(list, func(a, b Run) int { return cmp.Compare(a.At, b.At) })
	list = slices.DeleteFunc(list, func(r Run) bool { return r.day() < since })
	older := max(0, len(list)-keptRuns)
	bad := slices.DeleteFunc(list[:older], func(r Run) bool { return !r.Outcome.isBad() })
	list = slices.Concat(bad[max(0, len(bad)-keptBadRuns):], list[older:])
	list.limitOutput()
	return list
}

// limitOutput keeps the output of the latest run, then of the bad ones, then of the rest, the newest first.
func (list runs) limitOutput() {
	room := keptOutput
	for _, first := range []bool{true, false} {
		for i := range slices.Backward(list) {
			r := &list[i]
			if (r.Outcome.isBad() || i == len(list)-1) != first {
				continue
			}
			if len(r.Output) > room {
				r.Output, r.OutputDropped = "", true
			}
			room -= len(r.Output)
		}
	}
}
