package alertconsoleextension

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/golden"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func delivery(incident string, version int64, state string) console.Delivery {
	a := alert.Alert{IncidentKey: incident, Version: version}
	return console.Delivery{Key: a.IdempotencyKey(), State: state, Alert: a}
}

func TestTheStatusOfAnIdleCollectorHasEmptyListsAndNoProblem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		golden.Assert(t, "status-idle.json", newHarness(t).send("GET status", "").Body.Bytes())
	})
}

func TestTheStatusSaysWhatIsWrongAndWhoWasTold(t *testing.T) {
	chat := newOutbox("webhook/chat", delivery("a", 2, console.Failed), delivery("a", 1, console.Delivered))
	chat.destination.Failed, chat.destination.PausedUntil = 1, time.Now().Add(time.Hour)
	unreadable := newOutbox("webhook/pager")
	unreadable.err = errors.New("storage is down")
	r := newHarness(t, chat, unreadable, &fakePoller{name: "log_poll"},
		fakeJobs{{Name: "settle", State: console.JobFailing}, {Name: "payout", State: console.JobOK}},
		fakeIncidents{{Alert: alert.Alert{IncidentKey: "a", Status: alert.Firing, Severity: alert.Error}, Source: "log_poll"}},
		fakeIncidents{
			{Alert: alert.Alert{IncidentKey: "b", Status: alert.Firing, Severity: alert.Critical, Job: "settle"}},
			{Alert: alert.Alert{IncidentKey: "c", Status: alert.Resolved, Severity: alert.Error, Job: "settle"}},
		})
	r.silence(settleForAnHour)

	status := ask[consoleapi.Status](r, "GET status", "")
	assert.Equal(t, []string{"2 open incidents", "1 failing job", "webhook/chat is paused", "1 alert not delivered"}, status.Problems)
	require.Len(t, status.Incidents.Items, 2)
	b, a := status.Incidents.Items[0], status.Incidents.Items[1]
	assert.Equal(t, []any{"b", true, "a", false}, []any{b.IncidentKey, b.Silenced, a.IncidentKey, a.Silenced})
	assert.Equal(t, map[string]string{"webhook/chat": "failed", "webhook/pager": "unknown"}, a.Told)
	assert.Equal(t, []alert.Alert{a.Alert}, status.Pollers[0].Incidents)
	assert.Equal(t, 1, status.Silences.Total)

	assert.Equal(t, a, ask[consoleapi.Incident](r, "GET incidents/a", ""))
	r.refuses("GET incidents/d", "", http.StatusNotFound, `"d"`)
}

func TestFailingJobsAreCountedBeyondThoseShown(t *testing.T) {
	status := ask[consoleapi.Status](newHarness(t, slices.Repeat(fakeJobs{{State: console.JobFailing}}, 25)), "GET status", "")
	assert.Equal(t, []int{10, 25}, []int{len(status.Jobs.Items), status.FailingJobs})
}

func TestPagesOfSeveralOutboxesHoldEachDeliveryOnceInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	boxes := []*fakeOutbox{newOutbox("c"), newOutbox("a"), newOutbox("b")}
	at := time.Now()
	const total = 100
	for i := range total {
		at = at.Add(-time.Duration(random.IntN(2))) // Many are queued at one instant.
		box := boxes[random.IntN(len(boxes))]
		box.items = append(box.items, console.Delivery{Key: strconv.Itoa(i), Destination: box.destination.Name, QueuedAt: at})
	}
	r := newHarness(t, boxes[0], boxes[1], boxes[2])
	whole := ask[console.List[console.Delivery]](r, "GET deliveries?limit=500", "").Items
	require.Len(t, whole, total)
	assert.True(t, slices.IsSortedFunc(whole, func(a, b console.Delivery) int { return b.QueuedAt.Compare(a.QueuedAt) }))

	var paged []console.Delivery
	for offset := 0; offset < total+20; offset += 7 {
		page := ask[console.List[console.Delivery]](r, fmt.Sprint("GET deliveries?limit=7&offset=", offset), "")
		require.Equal(t, total, page.Total)
		paged = append(paged, page.Items...)
	}
	assert.Equal(t, whole, paged)
}

func TestListsFilterAndRefuseWhatTheyCannotRead(t *testing.T) {
	r := newHarness(t, newOutbox("a", delivery("Settle", 1, console.Failed), delivery("payout", 1, console.Delivered)),
		newOutbox("b", delivery("Settle", 1, console.Delivered)))
	for query, want := range map[string]int{
		"": 3, "state=+FAILED": 1, "q=sETT": 2, "destination=b": 1, "incident=payout": 1, "key=Settle:1&state=delivered": 1, "limit=0": 3,
	} {
		assert.Equal(t, want, ask[console.List[console.Delivery]](r, "GET deliveries?"+query, "").Total, query)
	}
	r.refuses("GET deliveries?state=faild", "", http.StatusBadRequest, "must be one of pending, delivered, failed")
	r.refuses("GET jobs?limit=10001", "", http.StatusBadRequest, "from 0 to 10000")
	r.refuses("GET incidents?offset=-1", "", http.StatusBadRequest, `offset is "-1"`)
	r.refuses("GET deliveries?destination=c", "", http.StatusNotFound, "there are: a, b")
}

func TestReplayAndDiscardTouchOnlyWhatWasNamed(t *testing.T) {
	a := newOutbox("a", delivery("x", 1, console.Failed), delivery("y", 1, console.Failed), delivery("z", 1, console.Delivered))
	b := newOutbox("b", delivery("x", 1, console.Failed), delivery("y", 1, console.Failed))
	r := newHarness(t, a, b)
	for _, body := range []string{``, `{}`, `{"keys": []}`, `{"keys": ["x:1"], "all": true}`} {
		r.refuses("POST deliveries/discard", body, http.StatusBadRequest, `"all": true`)
	}
	post := func(verb, body string) consoleapi.SelectionResult {
		return ask[consoleapi.SelectionResult](r, "POST deliveries/"+verb, body)
	}
	assert.Equal(t, consoleapi.SelectionResult{NotFound: []string{"", "z:1"}}, post("discard", `{"keys": ["", "z:1"]}`))
	assert.Equal(t, consoleapi.SelectionResult{Count: 2, NotFound: []string{"w:1"}}, post("replay", `{"keys": ["x:1", "w:1"]}`))
	assert.Equal(t, consoleapi.SelectionResult{Count: 1}, post("discard", `{"all": true, "destination": "b"}`))

	assert.Equal(t, []string{"pending", "failed", "delivered"}, a.states())
	assert.Equal(t, []string{"pending", "discarded"}, b.states())
	assert.Equal(t, []string{"replay 1 alert to a: x:1", "replay 1 alert to b: x:1", "discard 1 alert to b: all that had failed"}, r.recorded())
}

func TestOneFailingOutboxHoldsBackNoOther(t *testing.T) {
	a, b := newOutbox("a"), newOutbox("b", delivery("x", 1, console.Failed))
	a.err = errors.New("disk full")
	r := newHarness(t, a, b)
	r.refuses("POST deliveries/replay", `{"all": true}`, http.StatusServiceUnavailable, "a: disk full")
	r.refuses("POST test", "", http.StatusServiceUnavailable, "a: disk full")
	assert.Equal(t, []string{"pending", "pending"}, b.states())
}

func TestEachTestAlertHasItsOwnKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newHarness(t).refuses("POST test", "", http.StatusNotFound, "add a webhook exporter")
		a, b := newOutbox("a"), newOutbox("b")
		r := newHarness(t, a, b)
		first := ask[consoleapi.QueuedTest](r, "POST test", "")
		second := ask[consoleapi.QueuedTest](r, "POST test", `{"destination": "b", "severity": "Critical"}`)
		assert.NotEqual(t, first.Key, second.Key)
		assert.Equal(t, [][]string{{"a", "b"}, {"b"}}, [][]string{first.Destinations, second.Destinations})
		assert.Equal(t, []any{first.Key, alert.Info}, []any{a.items[0].Key, a.items[0].Alert.Severity})
		assert.Equal(t, []any{second.Key, alert.Critical}, []any{b.items[1].Key, b.items[1].Alert.Severity})
		r.refuses("POST test", `{"severity": "loud"}`, http.StatusBadRequest, `"loud" is not one of`)
	})
}

func TestAJobIsPausedInWhicheverSourceHasIt(t *testing.T) {
	jobs := fakeJobs{{Name: "settle", Game: "arena"}}
	r := newHarness(t, fakeJobs{}, jobs, fakeJobs{})
	ask[any](r, "POST jobs/pause", `{"name": "settle", "game": "arena"}`)
	assert.Equal(t, console.JobPaused, jobs[0].State)
	ask[any](r, "POST jobs/resume", `{"name": "settle", "game": "arena"}`)
	assert.Equal(t, console.JobOK, jobs[0].State)
	r.refuses("POST jobs/pause", `{"name": "payout"}`, http.StatusNotFound, `"payout"`)
	r.refuses("POST pollers/poll", `{"name": "loki"}`, http.StatusNotFound, `"loki"`)
	assert.Equal(t, []string{"pause settle on arena", "resume settle on arena"}, r.recorded())
}

func TestOnlyTheNewestActionsAreKept(t *testing.T) {
	r := newHarness(t)
	for n := range maxKeptActions + 5 {
		require.NoError(t, r.ledger.addAction(t.Context(), consoleapi.Action{Detail: strconv.Itoa(n)}))
	}
	kept := ask[console.List[consoleapi.Action]](r, "GET actions?limit=10000", "")
	assert.Equal(t, []any{10000, "10004", "5"}, []any{kept.Total, kept.Items[0].Detail, kept.Items[9999].Detail})
	assert.Equal(t, 6, ask[console.List[consoleapi.Action]](r, "GET actions?q=1000&limit=1", "").Total, "1000, and 10000 to 10004")
}

// crashingPoller copies the store as a kill in the middle of a poll would leave it.
type crashingPoller struct {
	fakePoller
	host, left *storetest.Host
}

func (p *crashingPoller) PollNow() { p.left = p.host.Crash() }

func TestAnActionThatACrashInterruptsIsStillRecorded(t *testing.T) {
	poller := &crashingPoller{fakePoller: fakePoller{name: "log_poll"}, host: storetest.NewHost()}
	r := readyHarness(t, poller.host, "{}", poller)
	ask[any](r, "POST pollers/poll", `{"name": "log_poll"}`)
	assert.Equal(t, []string{`interrupted pollers/poll {"name":"log_poll"}`}, readyHarness(t, poller.left, "{}").recorded())
	assert.Equal(t, []string{"poll log_poll"}, readyHarness(t, poller.host.Crash(), "{}").recorded())
}
