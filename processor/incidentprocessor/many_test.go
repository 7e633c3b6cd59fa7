package incidentprocessor

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

// many is more groups than the engine keeps unpacked.
const many = 5000

func ofJob(i int) line { return failure(record.Job, fmt.Sprint("job-", i)) }

func requireOneEach(t *testing.T, alerts []alert.Alert, status alert.Status, count int64) {
	t.Helper()
	jobs := map[string]bool{}
	for _, a := range alerts {
		require.Equal(t, status, a.Status)
		require.Equal(t, count, a.Count)
		jobs[a.Job] = true
	}
	require.Len(t, jobs, many)
	require.Len(t, alerts, many)
}

func TestManyGroupsCountExactlyAndAreEachToldRemindedAndResolved(t *testing.T) {
	run(t, "rules: [{threshold: {count: 2}, repeat_interval: 10m, resolve_after: 15m}]", func(t *testing.T, h *harness.Harness) {
		h.Send(times(many, ofJob)...)
		h.Expect()
		h.Send(times(many, ofJob)...)
		requireOneEach(t, h.Alerts(), alert.Firing, 2)

		for range 2 {
			h.Send(times(many, ofJob)...)
		}
		h.After(10*time.Minute - time.Second)
		time.Sleep(time.Second)
		requireOneEach(t, h.Alerts(), alert.Firing, 4)
		time.Sleep(5 * time.Minute)
		requireOneEach(t, h.Alerts(), alert.Resolved, 4)

		h.Send(times(2, func(int) line { return ofJob(7) })...)
		h.Expect(firing + "2")
	})
}

func TestEachOfManyHeldIncidentsIsListedAndThenTold(t *testing.T) {
	run(t, "rules: [{severity: critical}]", func(t *testing.T, h *harness.Harness) {
		h.Silence("job-*", 10*time.Minute)
		h.Send(times(many, ofJob)...)
		h.Send(failure())
		h.Expect(firing + "1")
		h.After(5 * time.Minute)

		source, held := h.Component.(console.IncidentSource), 0
		source.VisitHeld(func(console.Held) { held++ })
		assert.Equal(t, many, held)
		assert.Equal(t, many, source.Incidents(console.Query{Held: true}).Total)
		assert.Equal(t, 1, source.Incidents(console.Query{Text: "job-4321"}).Total)

		time.Sleep(5 * time.Minute)
		requireOneEach(t, h.Alerts(), alert.Firing, 1)
	})
}

func TestTheListHasTheMostSevereAndThenTheNewestThoughTheyArePacked(t *testing.T) {
	const rules = `rules: [{name: payments, severity: critical, conditions: ['log.attributes["job.name"] == "job-0"']},
  {conditions: ['log.attributes["job.name"] != "job-0"']}]`
	run(t, rules, func(t *testing.T, h *harness.Harness) {
		order := func() (jobs []string) {
			time.Sleep(2 * time.Minute)
			for _, inc := range incidents(h, "firing").Items {
				jobs = append(jobs, inc.Job)
			}
			return jobs
		}
		for range 2 {
			h.Send(ofJob(0).ago(2*time.Second), ofJob(1).ago(time.Second), ofJob(2))
		}
		assert.Equal(t, []string{"job-0", "job-2", "job-1"}, order())
		h.Send(ofJob(2).ago(3 * time.Minute))
		assert.Equal(t, []string{"job-0", "job-1", "job-2"}, order())
	})
}
