package console

import (
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

func TestASearchFindsWhatARowShowsWordByWord(t *testing.T) {
	s := startJobs(t, "", "backup")
	s.api.Add(rows("store-payout", "PaymentDeclined", "the provider refused", 3)...)
	s.pollNow()
	s.endRun("backup", checkin.Failure, "disk is full")
	s.waitForRows("", 2, 0)
	payout := s.hook.WaitFor(ruleName, alert.Firing)
	b := s.browse()
	for _, search := range []string{
		"incidents?q=" + url.QueryEscape(s.waitForRows("q=payout", 1, 0)[0].Summary), "incidents?q=refused+ARENA-EU", "incidents?q=2026.10.18-4",
		"incidents?q=new+in+2026.10.18-4",
		"deliveries?q=" + url.QueryEscape(payout.Summary), "deliveries?q=payout+delivered+to+webhook",
	} {
		b.visit("#/actions")
		b.visit("#/" + search)
		b.waitForText("1–1 of 1")
		b.waitForTextIn(".rows", "store-payout")
	}
	s.waitForRows("q=refused+disk", 0, 0)
}

func TestTheReadersPlaceIsKept(t *testing.T) {
	var jobs []string
	for i := range 26 {
		jobs = append(jobs, "job-"+strconv.Itoa(100+i))
	}
	s := startJobs(t, "", jobs...)
	b := s.browse()
	b.visit("#/jobs?q=job-&state=new")
	b.click("job-122")
	b.waitForTextIn("h1", "job-122")
	evaluate[any](b, "history.back(); 0")
	b.waitUntil("document.activeElement.textContent === 'job-122' && scrollY > 0")

	b.click("Next")
	b.waitForText("26–26 of 26")
	b.click("Pause")
	b.waitForText("1–25 of 25")
	assert.Zero(t, evaluate[float64](b, "scrollY"))

	b.click("paused")
	b.waitForText("1–1 of 1")
	b.pressShortcut("/")
	b.press("x")
	b.waitForText("Nothing matches")
	evaluate[any](b, "history.back(); 0")
	b.waitForText("1–25 of 25")
	assert.Equal(t, "job-", evaluate[string](b, "document.activeElement.value"))
}

func TestTextOfAnotherDirectionTurnsNothingElseAround(t *testing.T) {
	s := startSite(t)
	s.fail("فشل الاتصال مع postgres بعد المحاولة", "pay\u202etuo")
	b := s.browse()
	b.waitUntil(`document.querySelector('.rows bdi:dir(rtl)')?.textContent.startsWith('فشل الاتصال مع postgres')`)
	assert.NotContains(t, b.text(), "\u202e")
	b.photograph("directions")
}
