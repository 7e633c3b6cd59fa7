package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestAnIncidentIsTakenLetGoAndResolvedOnItsPage(t *testing.T) {
	s := startJobs(t, "", "settle")
	s.failRun("ledger is corrupt", "settle")
	key := s.waitForRows("", 1, 1)[0].IncidentKey
	b := s.browse()
	b.visit("#/incidents/" + url.QueryEscape(key))
	b.click("Acknowledge")
	b.fill("for", "a while")
	b.save()
	b.waitForTextIn("#for-error", "a while")
	b.fill("for", "2h")
	b.fill("by", "night shift")
	b.fill("comment", "restoring the ledger")
	b.photograph("ack-form")
	b.save()
	b.waitForTextIn(".notice", "night shift has it")
	b.waitForTextIn(".notice", "restoring the ledger")
	b.photograph("acknowledged")
	assert.WithinDuration(t, time.Now().Add(2*time.Hour), get[consoleapi.Incident](s, "incidents/"+key).AcknowledgedUntil, testbed.Patience)
	b.visit("#/incidents?q=night+shift+settle")
	b.waitForTextIn(".rows", "night shift has it")

	b.visit("#/incidents/" + url.QueryEscape(key))
	b.click("Let go")
	b.save()
	b.waitUntil("!document.querySelector('.notice')")

	b.click("Resolve")
	b.do(chromedp.Click(`//input[@name="fixed"]`))
	b.save()
	b.waitForTextIn("h1 .badge", "resolved")
	assert.True(t, get[consoleapi.Incident](s, "incidents/"+key).Fixed)
	b.visit("#/actions")
	b.waitForTextIn(".rows a.title", "settle")
	assert.Equal(t, 3, strings.Count(b.text(), "by night shift"))
}

func TestAnAcknowledgementDoesNotPassForTheFailureTold(t *testing.T) {
	s := startSite(t)
	s.hook.SetAnswer(func(r sample.Request, _ http.Header) int {
		if r.Alert.IsAcknowledgement() {
			return http.StatusOK
		}
		return http.StatusBadRequest
	})
	s.fail("timed out", "settle")
	key := s.waitForDeliveries(console.Failed, 1)[0].Alert.IncidentKey
	s.post("incidents/"+key+"/ack", consoleapi.Ack{})
	testbed.Eventually(t, "the outbox has the acknowledgement", func() bool {
		return get[console.List[console.Delivery]](s, "deliveries?destination=webhook").Total > 1
	})
	s.waitForDeliveries(console.Pending, 0)
	b := s.browse()
	b.visit("#/incidents/" + url.QueryEscape(key))
	b.waitForTextIn(".answer", "No one was told")
}
