package console

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func (s *site) actions() (names []string) {
	for _, action := range get[console.List[consoleapi.Action]](s, "actions").Items {
		names = append(names, action.Action+" "+action.Title)
	}
	return names
}

func TestASecondClickNeverReachesAnotherRow(t *testing.T) {
	s := startJobs(t, "", "alpha", "beta", "gamma")
	for _, job := range []string{"alpha", "beta", "gamma"} {
		s.endRun(job, checkin.Failure, job+" broke")
	}
	s.waitForRows("", 3, 0)
	b := s.browse()
	b.visit("#/jobs")
	pause := b.middleOf(`[aria-label="Pause: alpha"]`)
	b.clickAt(pause, 1)
	assert.Equal(t, pause.Y, b.middleOf(`[aria-label="Resume: alpha"]`).Y, "a paused job is listed after the failing ones, once the pointer has left")
	b.clickAt(pause, 2)
	b.clickAt(point{1, 300}, 1)
	b.refresh()
	b.waitForTextIn(".rows > li:first-child", "beta")

	s.post("silences", consoleapi.NewSilence{Matchers: "job=beta", Duration: "2h", Comment: "first"})
	s.post("silences", consoleapi.NewSilence{Matchers: "job=gamma", Duration: "1h", Comment: "second"})
	b.visit("#/silences?state=active")
	cancel := b.middleOf(`[aria-label="Cancel: first"]`)
	b.clickAt(cancel, 1)
	b.waitForTextIn(".gone", "first")
	b.clickAt(cancel, 1)
	b.click("Undo")
	b.waitForText("Added the silence “first” again.")
	assert.Equal(t, []string{"silence first", "cancel first", "silence second", "silence first", "pause alpha on arena-eu"}, s.actions())

	b.visit("#/jobs")
	evaluate[any](b, `document.querySelector('[aria-label="Silence: beta"]').focus(); 0`)
	b.press("\t\r")
	b.waitUntil(`document.activeElement.ariaLabel === 'Resume: beta'`)
	b.waitForTextIn(".rows > li:first-child", "beta")
}

func TestAButtonThatARefreshHasJustBroughtUnderThePointerTakesNoClick(t *testing.T) {
	s := startSite(t)
	b := s.browse()
	b.waitForText("Nothing is wrong")
	// No test could click soon enough after a real refresh, so the page does both in one go.
	evaluate[any](b, `Promise.all([import('./steady.js'), import('./dom.js')]).then(([{ patchSteadily }, { h }]) => {
		const box = document.body.insertBefore(h('div'), document.body.firstChild);
		const row = (name) => h('div', { 'data-key': name }, h('button', { onclick: () => { window.clicked = name } }, name));
		box.append(row('meant'));
		const { x, y } = box.querySelector('button').getBoundingClientRect();
		dispatchEvent(new PointerEvent('pointermove', { clientX: x + 5, clientY: y + 5 }));
		const click = new MouseEvent('click', { bubbles: true, detail: 1 });
		patchSteadily(box, [row('other'), row('meant')]);
		document.elementFromPoint(x + 5, y + 5).dispatchEvent(click);
	}); 0`)
	b.waitForText("That button had just moved under the pointer")
	assert.True(t, evaluate[bool](b, "window.clicked === undefined"))
}

func TestDiscardingAllTakesExactlyThoseThatWereCounted(t *testing.T) {
	s := startSite(t)
	s.hook.SetAnswer(answerWith(http.StatusBadRequest))
	s.fail("timed out", "match-settle", "match-clean", "payout")
	s.waitForDeliveries(console.Failed, 3)
	// The proxy holds the discard, as a person does who reads the question.
	var posts atomic.Int64
	answered := make(chan struct{})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.address})
	b := openBrowser(t, testbed.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && posts.Add(1) == 2 {
			select {
			case <-answered:
			case <-t.Context().Done():
			}
		}
		proxy.ServeHTTP(w, r)
	})))
	b.visit("#/deliveries?q=Match-+webhook")
	evaluate[any](b, "window.confirm = (question) => { window.asked = question; return true }; 0")
	b.click("Discard all failed")
	b.waitUntil("window.asked === 'Discard all 2 failed alerts matching “Match- webhook”?'")
	s.fail("disk is full", "match-late")
	s.waitForDeliveries(console.Failed, 4)
	close(answered)
	b.waitForText("Discarded 2 alerts")
	left := s.waitForDeliveries(console.Failed, 2)
	assert.ElementsMatch(t, []string{"match-late", "payout"}, []string{left[0].Alert.Job, left[1].Alert.Job})

	b.visit("#/actions")
	b.waitForTextIn(".rows a.title", "match-")
}

func TestAFrozenCollectorIsReportedAndItsAnswerLeavesTheNextFormAlone(t *testing.T) {
	s := startSite(t)
	b := s.browse()
	b.visit("#/silences")
	saveFrozen := func(comment string) {
		b.click("New silence")
		b.fill("match", "job=settle")
		b.fill("comment", comment)
		s.Signal(syscall.SIGSTOP)
		b.save()
		b.waitForText("Saving…")
	}
	defer s.Signal(syscall.SIGCONT)
	saveFrozen("first")
	b.click("Close")
	b.click("New silence")
	b.fill("comment", "half typed")
	s.Signal(syscall.SIGCONT)
	b.waitForText("Added the silence “first”")
	assert.Equal(t, "half typed", evaluate[string](b, "document.querySelector('dialog[open] [name=comment]').value"))
	b.click("Close")

	saveFrozen("second")
	b.waitForTextIn("dialog", "The collector has not answered, and may yet do it.")
}
