package incidentprocessor

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

const quietForAnHour = "{retention: 24h, rules: [{name: errors, resolve_after: 1h}]}"

func longError(job string) string {
	return "the ledger is locked\n" + strings.Repeat("it has waited, ", 100) + "end-of-" + job + "."
}

func longStack(job string) string { return strings.Repeat("at ledger.lock\n", 100) + "at " + job }

func wordy(i int) line {
	job := fmt.Sprint("job-", i)
	return failure(record.Job, job, record.Stacktrace, longStack(job)).saying(longError(job))
}

func storedTexts(h *harness.Harness) (n int) {
	for key := range h.Host.Contents() {
		if strings.Contains(key, "texts/") {
			n++
		}
	}
	return n
}

func TestLongTextsAreReadBackWholeAndManyAtOnce(t *testing.T) {
	run(t, quietForAnHour, func(t *testing.T, h *harness.Harness) {
		const groups = 1000
		h.Send(times(groups, wordy)...)
		require.Len(t, h.Alerts(), groups)
		assertFound := func() {
			h.Crash(0)
			before := h.Host.Reads()
			found := h.Component.(console.IncidentSource).Incidents(console.Query{Text: "end-of-job-77.", Limit: 10}).Items
			require.Len(t, found, 1)
			assert.Equal(t, longError("job-77"), found[0].LatestError)
			assert.Equal(t, longStack("job-77"), found[0].Stack)
			assert.Less(t, h.Host.Reads()-before, groups/50)
		}
		assertFound()

		h.Crash(0)
		before := h.Host.Reads()
		time.Sleep(2 * time.Hour)
		resolves := h.Alerts()
		require.Len(t, resolves, groups)
		for _, a := range resolves {
			require.Equal(t, longError(a.Job), a.LatestError)
		}
		assert.Less(t, h.Host.Reads()-before, groups/10)
		assertFound()

		time.Sleep(24 * time.Hour)
		assert.Zero(t, storedTexts(h), "texts go with their rows")
	})
}

func TestANewSampleTakesThePlaceOfTheStoredOne(t *testing.T) {
	run(t, quietForAnHour, func(t *testing.T, h *harness.Harness) {
		h.Send(wordy(0))
		stored := storedTexts(h)
		h.Crash(time.Second)
		h.Send(wordy(0).saying(longError("another")))
		assert.Equal(t, stored, storedTexts(h))
		h.Crash(0)
		assert.Equal(t, longError("another"), h.After(2*time.Hour, "errors firing 1", "errors firing 2", "errors resolved 2")[2].LatestError)
	})
}

func TestAnAlertWhoseTextCannotBeReadGoesWithItsHeadline(t *testing.T) {
	run(t, quietForAnHour, func(t *testing.T, h *harness.Harness) {
		h.Send(wordy(0))
		h.Expect("errors firing 1")
		h.Crash(0)
		h.Host.FailReads(errors.New("input/output error"))
		time.Sleep(2 * time.Hour)
		alerts := h.Alerts()
		require.Len(t, alerts, 1)
		assert.Equal(t, alert.Resolved, alerts[0].Status)
		assert.Contains(t, alerts[0].Summary, alerts[0].LatestError)
		assert.NotEmpty(t, alerts[0].LatestError)
	})
}

func TestALongBacklogHasItsTextsOnDiskAndIsSentWhole(t *testing.T) {
	for _, readable := range []bool{true, false} {
		run(t, playerKey+"role: agent", func(t *testing.T, h *harness.Harness) {
			const runs = 5000
			h.SetNext(func(plog.Logs) error { return errors.New("unreachable") })
			var batch []pending.Message
			for i := range runs {
				job := fmt.Sprint("job-", i)
				batch = append(batch, checkin.CheckIn{ID: job, Job: job, Status: checkin.Failure, At: time.Now(), Output: longError(job)})
			}
			h.Send(batch...)
			onDisk := storedTexts(h)
			require.Positive(t, onDisk)
			h.Crash(0)
			if !readable {
				h.Host.FailReads(errors.New("input/output error"))
			}

			var whole, cut atomic.Int64
			h.SetNext(func(logs plog.Logs) error {
				for r := range record.All(logs) {
					c, _ := checkin.FromRecord(r, time.Now())
					if c.Output == longError(c.Job) {
						whole.Add(1)
					} else if strings.HasPrefix(c.Output, "the ledger is locked") {
						cut.Add(1)
					}
				}
				return nil
			})
			time.Sleep(time.Minute)
			assert.EqualValues(t, runs, whole.Load()+cut.Load())
			assert.Equal(t, readable, cut.Load() == 0)
			assert.Zero(t, storedTexts(h))
		})
	}
}
