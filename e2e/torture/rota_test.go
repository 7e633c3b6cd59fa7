package torture

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// escalateAfter is that of webhook/lead in the configuration.
const escalateAfter = 4 * time.Second

// A page is the incident of a job that has failed once, and stays broken until the end.
type page struct {
	job, key string
	// taken means that its acknowledgement was answered, and inTime that this was well before it could escalate.
	taken, inTime bool
}

// breakJob fails a new job. Half of the time someone then takes the incident.
func (w *tortureHarness) breakJob(n int, random *rand.Rand) {
	if n >= w.maxJobs {
		return
	}
	p, began := page{job: fmt.Sprint("rota-", n), taken: random.IntN(2) == 0}, time.Now()
	w.postUntilAccepted(fmt.Sprintf("http://%s/ping/%s/%s/fail?create=1", w.checkin, pingKey, p.job), "", nil)
	for ; p.key == "" && w.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		p.key = w.openIncident(p.job).IncidentKey
	}
	if p.taken {
		w.postUntilAccepted(w.console+"incidents/"+p.key+"/ack", "application/json", []byte(`{"comment": "mine"}`))
		p.inTime = time.Since(began) < escalateAfter/4
	}
	w.locked(func() { w.pages = append(w.pages, p) })
}

// openIncident returns the zero value if the console has none for the job, or does not answer.
func (w *tortureHarness) openIncident(job string) (found console.Incident) {
	response, err := client.Get(w.console + "incidents?state=firing&match=job=" + job)
	if err != nil {
		return found
	}
	defer response.Body.Close()
	var list console.List[console.Incident]
	if response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(&list) == nil && len(list.Items) > 0 {
		found = list.Items[0]
	}
	return found
}

// finishRota checks the escalations and acknowledgements, and then resolves each incident by hand.
func (w *tortureHarness) finishRota() {
	got := func(hook *sample.Webhook, is func(alert.Alert) bool) map[string]bool {
		keys := map[string]bool{}
		for _, a := range hook.Alerts() {
			keys[a.IncidentKey] = keys[a.IncidentKey] || is(a)
		}
		return keys
	}
	anything := func(alert.Alert) bool { return true }
	testbed.Eventually(w.t, "what nobody has taken is escalated, and the rest is heard to be taken", func() bool {
		escalated, heardTaken := got(&w.lead.Webhook, anything), got(&w.hook, alert.Alert.IsAcknowledgement)
		return !slices.ContainsFunc(w.pages, func(p page) bool { return p.taken && !heardTaken[p.key] || !p.taken && !escalated[p.key] })
	})
	for _, p := range w.pages {
		assert.Equal(w.t, p.taken, w.openIncident(p.job).IsAcknowledgement(), p.job)
		w.postUntilAccepted(w.console+"incidents/"+p.key+"/resolve", "application/json", nil)
		w.failed[p.job]++
	}
	testbed.Eventually(w.t, "the lead hears the end of each escalation", func() bool {
		resolved := got(&w.lead.Webhook, func(a alert.Alert) bool { return a.Status == alert.Resolved })
		return !slices.Contains(slices.Collect(maps.Values(resolved)), false)
	})
	escalated, inTime := got(&w.lead.Webhook, anything), 0
	for _, p := range w.pages {
		if p.inTime {
			inTime++
			assert.False(w.t, escalated[p.key], "%s was taken in time", p.job)
		}
	}
	w.t.Logf("of %d broken jobs, %d were escalated and %d taken in time", len(w.pages), len(escalated), inTime)
}
