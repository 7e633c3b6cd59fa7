package console

import (
	"context"
	"time"
)

// KeptDays is for how many days before today a job's runs and totals are kept.
const KeptDays = 90

// A RunSource is a [JobSource] that keeps its jobs' runs. It reads them from storage.
type RunSource interface {
	JobSource
	// JobHistory returns what is kept of the job with that id.
	JobHistory(ctx context.Context, id string) (JobHistory, error)
	// JobTotals returns the totals of each of those jobs, from the day of a time on.
	JobTotals(ctx context.Context, ids []string, from time.Time) ([]Totals, error)
}

// JobHistory is a job's latest runs and its days, each oldest first.
type JobHistory struct {
	Runs []RunDetail `json:"runs,omitempty"`
	// Days leaves out those without a run or a slot.
	Days []DayTotals `json:"days,omitempty"`
	// Totals are those of all the days.
	Totals Totals `json:"totals"`
}

// RunDetail is a run with what it reported. Its outcome may also be late, for a missed slot whose run began after all.
type RunDetail struct {
	Run
	Host       string `json:"host,omitempty"`
	Items      *int64 `json:"items,omitempty"`
	ExitStatus int64  `json:"exitStatus,omitempty"`
	// Output is the redacted end of its output.
	Output string `json:"output,omitempty"`
	// OutputDropped means that its output has made way for that of other runs.
	OutputDropped bool `json:"outputDropped,omitempty"`
}

// Totals add up a job's runs.
type Totals struct {
	// Runs have finished or timed out, and Failures are those that did not succeed.
	Runs     int64 `json:"runs"`
	Failures int64 `json:"failures"`
	// Missed counts the slots without a start in their grace, and Late those of them whose run began after all.
	Missed int64 `json:"missed"`
	Late   int64 `json:"late"`
	// SuccessRate, from 0 to 1, is the share of successes in the runs and the slots that had none. It is nil without either.
	SuccessRate *float64 `json:"successRate"`
	// These are absent if no run has a known time. The median is within 2%.
	MedianSeconds  float64 `json:"medianSeconds,omitempty"`
	LongestSeconds float64 `json:"longestSeconds,omitempty"`
}

// DayTotals are those of the runs that began on one day in UTC.
type DayTotals struct {
	// Date is as in 2027-01-31.
	Date string `json:"date"`
	Totals
}
