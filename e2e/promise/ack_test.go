package promise

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An incident is one as the console's API shows it.
type incident struct {
	IncidentKey, Joined, Type, Job, Status, By, Comment string
	AcknowledgedUntil                                   time.Time
	Fixed                                               bool
	Inhibits                                            int
	Members                                             []string
	Hold                                                struct{ Reason, Detail string }
	Timeline                                            []struct{ Kind, Why string }
}

func (w *world) incidents(query string) []incident {
	w.t.Helper()
	return get[struct{ Items []incident }](w, "incidents?"+query).Items
}

func (w *world) onlyOpen() incident {
	w.t.Helper()
	open := w.incidents("state=firing")
	require.Len(w.t, open, 1)
	return open[0]
}

// act has "kim" act on an incident.
func (w *world) act(verb, key string, request pairs) (answer incident) {
	w.t.Helper()
	body, err := json.Marshal(record{attributes: pairs{"by": "kim"}}.with(request).attributes)
	require.NoError(w.t, err)
	require.NoError(w.t, json.Unmarshal(w.call(http.MethodPost, "incidents/"+key+"/"+verb, body), &answer))
	return answer
}

// try posts to the console, and returns whatever it answers.
func (w *world) try(path, body string) (status int, text string) {
	request := httptest.NewRequest(http.MethodPost, "http://localhost/api/v1/"+path, bytes.NewBufferString(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	w.collector.console.ServeHTTP(recorder, request)
	return recorder.Code, recorder.Body.String()
}

// emitted is a stock exporter, which shows each alert as its source emitted it.
type emitted struct {
	*destination
	read int
}

func newEmitted() *emitted { return &emitted{destination: &destination{name: "stock", format: stock}} }

// news sums up the alerts since the last call, apart from those about downtime.
func (e *emitted) news() (lines []string) {
	all := e.all()
	for _, m := range all[e.read:] {
		var a struct {
			By, AcknowledgedUntil, ResolvedAt string
			Inhibits                          int
		}
		require.NoError(e.t, json.Unmarshal([]byte(m.text), &a))
		assert.Equal(e.t, m.resolves, a.ResolvedAt != "", "only a resolve has resolvedAt: %s", m.text)
		words := []string{m.Job, m.Status, a.By}
		if a.AcknowledgedUntil != "" {
			words[1] = "acknowledged"
		}
		if a.Inhibits > 0 {
			words = append(words, fmt.Sprint("holding ", a.Inhibits))
		}
		if m.Type != "monitor_downtime" {
			lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
		}
	}
	e.read = len(all)
	return lines
}

func (e *emitted) expect(want ...string) {
	e.t.Helper()
	assert.Equal(e.t, want, e.news())
}

func watching(t *testing.T, config string, test func(*testing.T, *world, *emitted)) {
	t.Helper()
	out := newEmitted()
	inWorld(t, config, []*destination{out.destination}, func(t *testing.T, w *world) { test(t, w, out) })
}

const (
	corrupt = "ledger is corrupt"
	// patientRule keeps the incidents of errors open through a test.
	patientRule = "\nprocessors::incident::rules: [{resolve_after: 100h}]"
)

// waysToFail has each shape of incident, by the records that open it and make it fail again.
var waysToFail = map[string]func() []record{
	"errors":           func() []record { return []record{jobLogs("payout", corrupt)} },
	"a failed run":     func() []record { return []record{jobFails("payout", corrupt)} },
	"errors, then run": func() []record { return []record{jobLogs("payout", corrupt), jobFails("payout", corrupt)} },
	"run, then errors": func() []record { return []record{jobFails("payout", corrupt), jobLogs("payout", corrupt)} },
}

// forEachWayToFail opens an incident, and runs the test once under each key that it has.
func forEachWayToFail(t *testing.T, test func(t *testing.T, w *world, out *emitted, key string, fail func())) {
	for name, records := range waysToFail {
		for _, underJoined := range []bool{false, true} {
			if underJoined && name != "errors, then run" {
				continue
			}
			t.Run(fmt.Sprint(name, " ", underJoined), func(t *testing.T) {
				watching(t, payoutConfig+patientRule, func(t *testing.T, w *world, out *emitted) {
					fail := func() { w.sendEach(records()...) }
					fail()
					time.Sleep(5 * time.Minute)
					require.NotEmpty(t, out.news())
					key := w.onlyOpen().IncidentKey
					if underJoined {
						key = w.onlyOpen().Joined
					}
					test(t, w, out, key, fail)
				})
			})
		}
	}
}

func TestAnAcknowledgedIncidentIsQuietUntilItsTimeRunsOut(t *testing.T) {
	forEachWayToFail(t, func(t *testing.T, w *world, out *emitted, key string, fail func()) {
		taken := w.act("ack", key, pairs{"for": "3h", "comment": "on it"})
		assert.Equal(t, []any{"kim", "on it", "acknowledged"}, []any{taken.By, taken.Comment, taken.Hold.Reason})
		assert.WithinDuration(t, time.Now().Add(3*time.Hour), taken.AcknowledgedUntil, time.Second)
		out.expect("payout acknowledged kim")

		w.kill()
		w.start()
		for range 2 {
			time.Sleep(80 * time.Minute)
			fail()
		}
		out.expect()

		time.Sleep(30 * time.Minute)
		out.expect("payout firing")
		assert.Empty(t, w.onlyOpen().By)
	})
}

func TestLettingGoTellsOnceMore(t *testing.T) {
	forEachWayToFail(t, func(t *testing.T, w *world, out *emitted, key string, _ func()) {
		assert.WithinDuration(t, time.Now().Add(24*time.Hour), w.act("ack", key, nil).AcknowledgedUntil, time.Second)
		assert.Zero(t, w.act("unack", key, nil).AcknowledgedUntil)
		w.act("unack", key, nil)
		time.Sleep(10 * time.Minute)
		out.expect("payout acknowledged kim", "payout firing kim")
		assert.Len(t, get[struct{ Items []any }](w, "actions?q=kim").Items, 3)
	})
}

func TestWhatIsResolvedByHandFiresAtItsNextFailure(t *testing.T) {
	forEachWayToFail(t, func(t *testing.T, w *world, out *emitted, key string, fail func()) {
		closed := w.act("resolve", key, pairs{"comment": "paid by hand"})
		assert.Equal(t, []any{"resolved", "kim", "paid by hand", false}, []any{closed.Status, closed.By, closed.Comment, closed.Fixed})
		assert.Empty(t, w.incidents("state=firing"))
		assert.True(t, w.act("resolve", key, pairs{"fixed": true}).Fixed)
		time.Sleep(time.Minute)
		out.expect("payout resolved kim")

		fail()
		assert.Contains(t, out.news(), "payout firing")
		w.act("resolve", key, nil)
		assert.NotEqual(t, closed.IncidentKey, w.onlyOpen().IncidentKey, "the old key does not reach the new incident")
	})
}

func TestAnotherCauseEndsAnAcknowledgement(t *testing.T) {
	for name, records := range waysToFail {
		t.Run(name, func(t *testing.T) {
			watching(t, payoutConfig+patientRule, func(t *testing.T, w *world, out *emitted) {
				w.sendEach(records()...)
				w.act("ack", w.onlyOpen().IncidentKey, nil)
				time.Sleep(time.Minute)
				w.sendEach(jobFails("payout", "the disk is full"))
				assert.NotEmpty(t, saying("the disk is full", out.firing()))
			})
		})
	}
}

func TestAHigherSeverityEndsAnAcknowledgement(t *testing.T) {
	watching(t, "connectors::heartbeat::jobs: [{name: payout, game: arena, severity: critical}]", func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobLogs("payout", corrupt))
		w.act("ack", w.onlyOpen().IncidentKey, nil)
		w.sendEach(jobFails("payout", corrupt))
		out.expect("payout firing", "payout acknowledged kim", "payout firing")
		assert.Contains(t, w.onlyOpen().Timeline, struct{ Kind, Why string }{"unacknowledged", "its severity has risen"})
	})
}

func TestAnIncidentThatNobodyHeardOfIsTakenAndClosedWithoutAMessage(t *testing.T) {
	for name, records := range waysToFail {
		t.Run(name, func(t *testing.T) {
			watching(t, payoutConfig+patientRule, func(t *testing.T, w *world, out *emitted) {
				w.silence(pairs{"job": "payout"}, time.Hour)
				w.sendEach(records()...)
				key := w.onlyOpen().IncidentKey
				assert.Equal(t, "kim", w.act("ack", key, nil).By)
				time.Sleep(2 * time.Hour)
				assert.Equal(t, "resolved", w.act("resolve", key, nil).Status)
				assert.Empty(t, w.incidents("state=firing"))
				out.expect()
			})
		})
	}
}

func TestAfterAResolveByHandARuleMustMeetItsThresholdAnew(t *testing.T) {
	watching(t, "processors::incident::rules: [{threshold: {count: 3, window: 10m}}]", func(_ *testing.T, w *world, out *emitted) {
		w.sendEach(serverLogs(corrupt), serverLogs(corrupt), serverLogs(corrupt))
		w.act("resolve", w.onlyOpen().IncidentKey, nil)
		w.sendEach(serverLogs(corrupt), serverLogs(corrupt))
		out.expect("firing", "resolved kim")
		w.sendEach(serverLogs(corrupt))
		out.expect("firing")
	})
}

func TestAJobThatIsResolvedByHandFiresAtItsNextMissedSlot(t *testing.T) {
	watching(t, "connectors::heartbeat::jobs: [{name: payout, every: 10m}]", func(_ *testing.T, w *world, out *emitted) {
		time.Sleep(12 * time.Minute)
		w.act("resolve", w.onlyOpen().IncidentKey, nil)
		out.expect("payout firing", "payout resolved kim")
		time.Sleep(10 * time.Minute)
		out.expect("payout firing")
	})
}

func TestADigestsKeyStandsForItsIncidents(t *testing.T) {
	room := &destination{name: "room", format: chat}
	inWorld(t, "connectors::heartbeat::jobs: []", []*destination{room}, func(t *testing.T, w *world) {
		for i := range 12 {
			w.sendEach(jobLogs(fmt.Sprint("job-", i), "connection refused"))
		}
		time.Sleep(2 * time.Minute)
		digest := room.all()[len(room.all())-1].IncidentKey
		require.True(t, strings.HasPrefix(digest, "digest:"), digest)

		members := w.act("ack", digest, nil).Members
		require.Len(t, members, 12)
		for _, open := range w.incidents("state=firing") {
			assert.Equal(t, slices.Contains(members, open.IncidentKey), open.By == "kim")
		}
		w.act("resolve", digest+":1", nil)
		assert.Len(t, w.incidents("state=resolved"), len(members))
	})
}

func TestAnActionThatCannotBeDoneIsRefusedWithTheReason(t *testing.T) {
	inWorld(t, payoutConfig, []*destination{{name: "json", format: plain}}, func(t *testing.T, w *world) {
		w.sendEach(jobFails("payout", corrupt), checkIn("payout", "success"), serverLogs(corrupt))
		over, open := w.incidents("state=resolved")[0].IncidentKey, w.onlyOpen().IncidentKey
		var test struct{ Key string }
		require.NoError(t, json.Unmarshal(w.call(http.MethodPost, "test", nil), &test))
		for _, refused := range []struct {
			path, body string
			status     int
			says       string
		}{
			{"nothing/ack", "", http.StatusNotFound, "jobwatch incidents"},
			{over + "/ack", "", http.StatusConflict, "has resolved"},
			{test.Key + "/resolve", "", http.StatusConflict, "keeps no incident"},
			{open + "/ack", `{"for": "90"}`, http.StatusBadRequest, "must have a unit"},
			{open + "/ack", `{"for": "-1h"}`, http.StatusBadRequest, "from 2s to 30d"},
			{open + "/ack", `{"for": "1y"}`, http.StatusBadRequest, "from 2s to 30d"},
			{open + "/unack", `{"fixed": true}`, http.StatusBadRequest, "unknown field"},
		} {
			status, text := w.try("incidents/"+refused.path, refused.body)
			assert.Equal(t, refused.status, status, refused.path)
			assert.Contains(t, text, refused.says)
		}
		assert.Empty(t, w.onlyOpen().By)
	})
}

func TestACommentLosesItsSecretsAndLineBreaks(t *testing.T) {
	watching(t, payoutConfig, func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("payout", corrupt))
		taken := w.act("ack", w.onlyOpen().IncidentKey, pairs{"comment": "tried\npassword=hunter2secret"})
		assert.True(t, strings.HasPrefix(taken.Comment, "tried password="), taken.Comment)
		assert.NotContains(t, taken.Comment+string(w.call(http.MethodGet, "actions", nil)), "hunter2secret")
		assert.Empty(t, saying("hunter2secret", out.all()))
	})
}

func TestABrokenJobIsToldEachDayUntilSomeoneHasIt(t *testing.T) {
	const jobs = "connectors::heartbeat::jobs: [{name: payout, game: arena}, {name: never, repeat_interval: 0s}, {name: weekly, repeat_interval: 7d}]"
	for name, records := range waysToFail {
		if name == "errors" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			watching(t, jobs, func(_ *testing.T, w *world, out *emitted) {
				w.sendEach(append(records(), jobFails("never", "no seats"), jobFails("weekly", "no tables"))...)
				out.news()
				time.Sleep(23 * time.Hour)
				out.expect()
				time.Sleep(26 * time.Hour)
				out.expect("payout firing", "payout firing")
				w.act("ack", w.incidents("state=firing&match=job=payout")[0].IncidentKey, pairs{"for": "3d"})
				time.Sleep(25 * time.Hour)
				out.expect("payout acknowledged kim")
			})
		})
	}
}

func TestANightlyJobIsNotRemindedOfJustBeforeTheRunThatMendsIt(t *testing.T) {
	watching(t, "connectors::heartbeat::jobs: [{name: payout, schedule: '0 3 * * *'}]", func(_ *testing.T, w *world, out *emitted) {
		time.Sleep(3 * time.Hour)
		w.sendEach(checkIn("payout", "start"), jobFails("payout", corrupt))
		time.Sleep(24 * time.Hour)
		w.sendEach(checkIn("payout", "start"))
		time.Sleep(10 * time.Minute)
		w.sendEach(checkIn("payout", "success"))
		out.expect("payout firing", "payout resolved")
	})
}

func TestAKillInTheMiddleOfAResolveHidesNoFailure(t *testing.T) {
	for writes := range 8 {
		forEachWayToFail(t, func(t *testing.T, w *world, out *emitted, key string, fail func()) {
			w.storage.FailAfter(writes, errors.New("killed"))
			status, _ := w.try("incidents/"+key+"/resolve", "")
			w.kill()
			w.start()
			if status == http.StatusOK {
				assert.Empty(t, w.incidents("state=firing&match=job=payout"), "it was answered before it was stored")
			}
			fail()
			assert.NotEmpty(t, saying(corrupt, open(out.all())), "after %d writes", writes)
		})
	}
}

func TestAJobIsToldAfterEachResolveByHandThoughItToleratesBadRuns(t *testing.T) {
	watching(t, "connectors::heartbeat::jobs: [{name: payout, fail_after: 2}]", func(_ *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("payout", corrupt), jobFails("payout", corrupt))
		out.expect("payout firing")
		for range 8 {
			w.act("resolve", w.onlyOpen().IncidentKey, nil)
			w.sendEach(jobFails("payout", corrupt))
			out.expect("payout resolved kim", "payout firing")
		}
	})
}

func TestAnAcknowledgementEndsWhenTwiceAsManyNodesHaveIt(t *testing.T) {
	watching(t, "connectors::heartbeat::jobs: [{name: payout, nodes: each}]", func(_ *testing.T, w *world, out *emitted) {
		failOn := func(nodes ...string) {
			for _, node := range nodes {
				w.sendEach(jobFails("payout", corrupt).with(pairs{"host.name": node}))
			}
			time.Sleep(10 * time.Minute)
		}
		failOn("a", "b")
		w.act("ack", w.onlyOpen().IncidentKey, nil)
		failOn("c")
		out.expect("payout firing", "payout acknowledged kim")
		failOn("d")
		out.expect("payout firing")
	})
}

func TestAFailureThatIsTakenAloneStaysARowOfItsOwn(t *testing.T) {
	watching(t, payoutConfig+patientRule, func(t *testing.T, w *world, _ *emitted) {
		w.sendEach(jobLogs("payout", corrupt))
		time.Sleep(time.Hour)
		w.silence(pairs{"type": errorRule}, time.Hour)
		w.sendEach(checkIn("payout", "start"))
		late := jobLogs("payout", corrupt)
		w.sendEach(jobFails("payout", ""))
		w.send(late)

		failure := w.incidents("match=type=" + failed)
		require.Len(t, failure, 1)
		answer := w.act(ack, failure[0].IncidentKey, nil)
		assert.Equal(t, failure[0].IncidentKey, answer.IncidentKey)
		assert.Equal(t, "kim", answer.By)
		assert.Len(t, w.incidents("state=firing"), 2)
	})
}

func TestAJobsReminderDoesNotEndTheAcknowledgementOfAnotherError(t *testing.T) {
	watching(t, payoutConfig+patientRule, func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("payout", "disk is full"))
		time.Sleep(10 * time.Minute)
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", "disk is full"))
		logged := w.incidents("match=type=" + errorRule)
		require.Len(t, logged, 1)
		w.act(ack, logged[0].IncidentKey, nil)
		out.news()

		time.Sleep(time.Hour)
		out.expect("payout firing")
		assert.Equal(t, "kim", w.incidents("match=type=" + errorRule)[0].By)
	})
}
