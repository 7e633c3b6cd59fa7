package console

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestAFixedFaultThatIsBackShowsItsEpisodesAndWhatElseTheReleaseBroke(t *testing.T) {
	const release = "<b>v2</b> & more"
	s := newSite(t)
	s.configure(`connectors: {heartbeat: {jobs: [{name: payout}, {name: backup}, {name: ranking}]}}`)
	s.Start()
	fail := func(job, deployment string, want alert.Novelty) (told alert.Alert) {
		s.checkIn(checkin.CheckIn{Job: job, Status: checkin.Failure, At: time.Now(), Deployment: deployment, Output: job + " has broken"})
		testbed.Eventually(t, job+" is told as "+string(want), func() bool {
			for _, told = range s.hook.Alerts() {
				if told.Job == job && told.Novelty == want {
					return true
				}
			}
			return false
		})
		return told
	}
	s.jobwatch(0, "resolve", fail("payout", "v1", alert.New).IncidentKey, "--fixed")
	backup := fail("backup", "v1", alert.New)
	fail("ranking", release, alert.New)
	back := fail("payout", release, alert.Regressed)

	listed := s.jobwatch(0, "incidents", "--deployment", release, "novelty=regressed")
	assert.Regexp(t, back.IncidentKey+` .* regressed `, listed)
	assert.NotContains(t, listed, "ranking")

	b := s.browse()
	b.visit("#/incidents/" + url.QueryEscape(back.IncidentKey))
	b.waitForText("Back in " + release + " after it was marked fixed")
	b.waitForTextIn("main [data-key^='job_failed'] .meta", "marked fixed")
	b.photograph("episodes")
	b.click(release)
	b.waitForText("1–2 of 2")
	b.photograph("deployment")
	b.click("new")
	b.waitForText("1–1 of 1")
	b.waitForText("ranking has broken")
	b.click("any deployment")
	b.waitForText("1–3 of 3")

	s.checkIn(checkin.CheckIn{Job: "backup", Status: checkin.Success, At: time.Now()})
	b.visit("#/incidents/" + url.QueryEscape(backup.IncidentKey))
	b.click("Mark as fixed")
	b.save()
	b.waitForText(", as fixed")
	fail("backup", release, alert.Regressed)
}
