package promise

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A triage is a pager for news and a chat for the rest, as docs/novelty.md has them, and a view of every alert.
type triage struct {
	*world
	pager, chat *destination
	all         *emitted
	pages       int
}

func inTriage(t *testing.T, config string, test func(*testing.T, *triage)) {
	t.Helper()
	tr := &triage{
		pager: &destination{name: "pager", format: pager, keys: "match: {novelty: {not: recurring}}"},
		chat:  &destination{name: "chat", format: chat, keys: "default: true"},
		all:   newEmitted(),
	}
	inWorld(t, config, []*destination{tr.pager, tr.chat, tr.all.destination}, func(t *testing.T, w *world) {
		tr.world = w
		test(t, tr)
	})
}

// expect checks the alerts since the last call, each "status novelty", and how many of them paged.
func (tr *triage) expect(pages int, want ...string) {
	tr.t.Helper()
	time.Sleep(10 * time.Second)
	var got []string
	all := tr.all.all()
	for _, m := range all[tr.all.read:] {
		var a struct{ Novelty string }
		require.NoError(tr.t, json.Unmarshal([]byte(m.text), &a))
		if m.Type != "silence_ended" {
			got = append(got, m.Status+" "+a.Novelty)
		}
	}
	assert.Equal(tr.t, want, got)
	assert.Equal(tr.t, pages, len(tr.pager.pages())-tr.pages, "pages")
	tr.all.read, tr.pages = len(all), len(tr.pager.pages())
}

// quiet lets errors resolve.
func (tr *triage) quiet() { time.Sleep(40 * time.Minute) }

func (r record) on(deployment string) record { return r.with(pairs{"service.version": deployment}) }

func TestAFaultPagesOnceAndThenGoesToChat(t *testing.T) {
	inTriage(t, "", func(t *testing.T, tr *triage) {
		tr.sendEach(serverLogs(corrupt).on("v1"))
		tr.expect(1, "firing new")
		assert.Len(t, saying("New in v1.", tr.pager.firing()), 1)
		for range 4 {
			time.Sleep(20 * time.Minute)
			tr.sendEach(serverLogs(corrupt).on("v2"))
		}
		tr.quiet()
		tr.expect(0, "firing new", "resolved new")

		tr.kill()
		tr.start()
		for range 4 {
			tr.sendEach(serverLogs(corrupt).on("v3"))
			tr.quiet()
			tr.expect(0, "firing recurring", "resolved recurring")
		}
		assert.Len(t, saying("5th time this week.", tr.chat.firing()), 1)
		assert.Empty(t, open(tr.pager.all()))
		assert.Empty(t, open(tr.chat.all()))
	})
}

func TestAConditionCanPageOnNewFaultsAndOnAllCriticalOnes(t *testing.T) {
	const conditions = `conditions: ['log.attributes["novelty"] != "recurring"', 'log.attributes["severity"] == "critical"']`
	paged := &destination{name: "pager", format: pager, keys: conditions}
	inWorld(t, "connectors::heartbeat::jobs: [{name: payout, severity: critical}, {name: ranking}]", []*destination{paged}, func(t *testing.T, w *world) {
		for range 2 {
			w.sendEach(jobFails("payout", corrupt), jobFails("ranking", "no scores"), checkIn("payout", "success"), checkIn("ranking", "success"))
			time.Sleep(time.Hour)
		}
		assert.Len(t, saying(corrupt, paged.pages()), 2)
		assert.Len(t, saying("no scores", paged.pages()), 1)
	})
}

func TestAFaultThatThePagerNeverGotIsStillNew(t *testing.T) {
	for name, test := range map[string]struct {
		match   pairs
		emitted []string
	}{
		"silenced":              {pairs{"game": "arena"}, nil},
		"silenced as new":       {pairs{"novelty": "new"}, nil},
		"silenced at the pager": {pairs{"game": "arena", "destination": "webhook/pager"}, []string{"firing new", "resolved new"}},
	} {
		t.Run(name, func(t *testing.T) {
			inTriage(t, "", func(_ *testing.T, tr *triage) {
				tr.silence(test.match, time.Hour)
				tr.sendEach(serverLogs(corrupt))
				time.Sleep(2 * time.Hour)
				tr.expect(0, test.emitted...)
				tr.sendEach(serverLogs(corrupt))
				tr.quiet()
				tr.expect(1, "firing new", "resolved new")
				tr.sendEach(serverLogs(corrupt))
				tr.expect(0, "firing recurring")
			})
		})
	}
}

func TestAFaultThatWasOnlyInhibitedIsStillNew(t *testing.T) {
	for name, records := range waysToBreak {
		t.Run(name, func(t *testing.T) {
			inTriage(t, inhibiting(postgresHoldsJobs), func(t *testing.T, tr *triage) {
				failAndEnd := func() (pages int) {
					time.Sleep(time.Hour)
					before := len(tr.pager.pages())
					tr.sendEach(records("payout")...)
					time.Sleep(time.Minute)
					tr.act("resolve", tr.incidentOf("payout").IncidentKey, nil)
					return len(tr.pager.pages()) - before
				}
				tr.sendEach(jobFails("postgres", "no space"))
				assert.Zero(t, failAndEnd())
				assert.Zero(t, failAndEnd())
				tr.sendEach(checkIn("postgres", "success"))
				assert.Equal(t, 1, failAndEnd())
				assert.Zero(t, failAndEnd())
			})
		})
	}
}

func TestAFailureThatWasOnlyToleratedIsStillNew(t *testing.T) {
	inTriage(t, "connectors::heartbeat::jobs: [{name: payout, fail_after: 2}]", func(_ *testing.T, tr *triage) {
		tr.sendEach(jobFails("payout", corrupt), checkIn("payout", "success"))
		tr.expect(0)
		tr.sendEach(jobFails("payout", corrupt), jobFails("payout", corrupt))
		tr.expect(1, "firing new")
	})
}

func TestAChatsQuietHoursDoNotPageForAKnownFault(t *testing.T) {
	inTriage(t, "", func(_ *testing.T, tr *triage) {
		tr.silence(pairs{"destination": "webhook/chat"}, 9*time.Hour)
		tr.sendEach(serverLogs(corrupt))
		tr.quiet()
		tr.expect(1, "firing new", "resolved new")
		tr.sendEach(serverLogs(corrupt))
		tr.expect(0, "firing recurring")
	})
}

func TestASilenceOnRecurringFaultsLetsNewOnesThrough(t *testing.T) {
	inTriage(t, payoutConfig, func(_ *testing.T, tr *triage) {
		tr.silence(pairs{"novelty": "recurring"}, 24*time.Hour)
		tr.sendEach(jobFails("payout", corrupt), checkIn("payout", "success"))
		tr.expect(1, "firing new", "resolved new")
		tr.sendEach(jobFails("payout", corrupt))
		tr.expect(0)
		tr.sendEach(jobFails("payout", "the bank is closed"))
		tr.expect(1, "firing new")
	})
}

func TestANewCauseOnAJobThatOftenFailsIsNew(t *testing.T) {
	const closed = "the bank is closed"
	for name, test := range map[string]struct {
		usual, other []record
		want         []string
	}{
		"in its output": {
			[]record{jobFails("payout", corrupt)}, []record{jobFails("payout", closed)}, []string{"firing new"},
		},
		"while it is broken": {
			[]record{jobFails("payout", corrupt)}, []record{jobFails("payout", corrupt), jobFails("payout", closed)},
			[]string{"firing recurring", "firing new"},
		},
		"logged before it fails": {
			[]record{jobLogs("payout", corrupt), jobFails("payout", "")}, []record{jobLogs("payout", closed), jobFails("payout", "")},
			[]string{"firing new", "firing new"},
		},
		"after a known error": {
			[]record{jobLogs("payout", corrupt), jobFails("payout", "")}, []record{jobLogs("payout", corrupt), jobFails("payout", closed)},
			[]string{"firing recurring", "firing new"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inTriage(t, payoutConfig, func(t *testing.T, tr *triage) {
				for range 3 {
					tr.sendEach(checkIn("payout", "start"))
					tr.sendEach(test.usual...)
					tr.sendEach(checkIn("payout", "success"))
					time.Sleep(2 * time.Hour)
				}
				require.Len(t, tr.pager.pages(), 1)
				tr.all.read, tr.pages = len(tr.all.all()), 1

				tr.sendEach(checkIn("payout", "start"))
				tr.sendEach(test.other...)
				tr.expect(1, test.want...)
				tr.sendEach(checkIn("payout", "success"))
				tr.expect(0, "resolved new")
				assert.Empty(t, open(tr.pager.all()))
				assert.Empty(t, open(tr.chat.all()))
			})
		})
	}
}

func TestErrorsThatArriveAfterTheirFailedRunCanMakeItNew(t *testing.T) {
	inTriage(t, payoutConfig, func(_ *testing.T, tr *triage) {
		tr.sendEach(jobFails("payout", ""), checkIn("payout", "success"), checkIn("payout", "start"))
		tr.expect(1, "firing new", "resolved new")
		logged := jobLogs("payout", corrupt)
		tr.sendEach(jobFails("payout", ""))
		tr.expect(0, "firing recurring")
		tr.send(logged)
		tr.expect(1, "firing new")
	})
}

// lastNovelty is that of the latest alert.
func (tr *triage) lastNovelty() string {
	synctest.Wait()
	var a struct{ Novelty string }
	all := tr.all.all()
	require.NoError(tr.t, json.Unmarshal([]byte(all[len(all)-1].text), &a))
	return a.Novelty
}

func TestAFixedFaultHasRegressedOnAnotherDeploymentAndPagesOnce(t *testing.T) {
	for name, records := range waysToFail {
		for _, when := range []string{"open", "resolved"} {
			t.Run(name+", marked when "+when, func(t *testing.T) {
				inTriage(t, payoutConfig, func(t *testing.T, tr *triage) {
					fail := func(deployment string) (key, novelty string) {
						time.Sleep(2 * time.Hour)
						for _, r := range records() {
							tr.sendEach(r.on(deployment))
						}
						return tr.onlyOpen().IncidentKey, tr.lastNovelty()
					}
					key, _ := fail("v1")
					if when == "resolved" {
						tr.act("resolve", key, nil)
					}
					tr.act("resolve", key, pairs{"fixed": true})
					tr.kill()
					tr.start()
					for _, want := range []struct{ deployment, novelty string }{{"v1", "recurring"}, {"v2", "regressed"}, {"v2", "recurring"}, {"v3", "recurring"}} {
						key, novelty := fail(want.deployment)
						assert.Equal(t, want.novelty, novelty, want.deployment)
						tr.act("resolve", key, nil)
					}
					assert.Len(t, tr.pager.pages(), 2)
					assert.NotEmpty(t, saying("Back in v2 after it was marked fixed.", tr.pager.firing()))
				})
			})
		}
	}
}

func TestAFaultWithoutADeploymentHasRegressedWheneverItIsBack(t *testing.T) {
	inTriage(t, "", func(_ *testing.T, tr *triage) {
		tr.sendEach(serverLogs(corrupt))
		tr.act("resolve", tr.onlyOpen().IncidentKey, pairs{"fixed": true})
		tr.expect(1, "firing new", "resolved new")
		tr.sendEach(serverLogs(corrupt))
		tr.expect(1, "firing regressed")
	})
}

func TestAnIncidentThatOutlastsTheDeploymentOfItsFixHasRegressed(t *testing.T) {
	for name, r := range map[string]record{"errors": serverLogs(corrupt), "a failed run": jobFails("payout", corrupt)} {
		t.Run(name, func(t *testing.T) {
			inTriage(t, payoutConfig, func(_ *testing.T, tr *triage) {
				tr.sendEach(r.on("v1"))
				tr.act("resolve", tr.onlyOpen().IncidentKey, pairs{"fixed": true})
				tr.sendEach(r.on("v1"), r.on("v1"))
				tr.expect(1, "firing new", "resolved new", "firing recurring")
				time.Sleep(5 * time.Minute)
				tr.sendEach(r.on("v2"), r.on("v2"))
				tr.expect(1, "firing regressed")
			})
		})
	}
}

func TestAKnownFaultIsStillToldAsNewWhileItsMemoryCannotBeRead(t *testing.T) {
	watching(t, "", func(t *testing.T, w *world, out *emitted) {
		w.sendEach(serverLogs(corrupt))
		time.Sleep(time.Hour)
		w.storage.FailReads(errors.New("input/output error"))
		w.sendEach(serverLogs(corrupt))
		assert.Len(t, saying(`"novelty":"new"`, out.firing()), 2)
		status, _ := w.try("incidents/"+out.firing()[1].IncidentKey+"/resolve", `{"fixed": true}`)
		assert.GreaterOrEqual(t, status, http.StatusInternalServerError, "a mark that would be lost is refused")
	})
}

type episode struct {
	IncidentKey, Deployment string
	Told, Fixed             bool
}

func (w *world) episodes(key string) []episode {
	w.t.Helper()
	return get[struct{ Items []episode }](w, "incidents/"+key+"/episodes").Items
}

func TestAnIncidentListsItsOtherEpisodesOnceEachBeyondTheRetention(t *testing.T) {
	for name, records := range waysToFail {
		t.Run(name, func(t *testing.T) {
			watching(t, payoutConfig+"\nconnectors::heartbeat::retention: 1h\nprocessors::incident::retention: 1h", func(t *testing.T, w *world, _ *emitted) {
				var want []episode
				for i := range 3 {
					deployment := fmt.Sprint("v", i)
					for _, r := range records() {
						w.sendEach(r.on(deployment))
					}
					key := w.onlyOpen().IncidentKey
					assert.Equal(t, fmt.Sprint(want), fmt.Sprint(w.episodes(key)))
					w.act("resolve", key, pairs{"fixed": i == 1})
					want = append([]episode{{key, deployment, true, i == 1}}, want...)
					time.Sleep(2 * time.Hour)
				}
			})
		})
	}
}

func TestTheListSaysWhatAReleaseBroke(t *testing.T) {
	watching(t, "", func(t *testing.T, w *world, _ *emitted) {
		w.sendEach(jobLogs("old", corrupt).on("v1"))
		time.Sleep(time.Hour)
		w.sendEach(jobLogs("old", corrupt).on("v2"), jobLogs("brought", corrupt).on("v2"), jobLogs("later", corrupt).on("v3"))
		time.Sleep(5 * time.Minute)
		w.sendEach(jobLogs("brought", corrupt).on("v3"))
		for query, want := range map[string][]string{
			"deployment=v2":                          {"old", "brought"},
			"deployment=v2&novelty=new,regressed":    {"brought"},
			"deployment=v2&match=novelty!=recurring": {"brought"},
			"novelty=Recurring":                      {"old"},
			"deployment=v9":                          nil,
		} {
			var jobs []string
			for _, i := range w.incidents(query) {
				jobs = append(jobs, i.Job)
			}
			assert.ElementsMatch(t, want, jobs, query)
		}
	})
}

func TestAnUpgradeRemembersTheIncidentsThatItFindsOpen(t *testing.T) {
	dir, before := readUpgradeFixture(t)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(before.StoppedAt) + 10*time.Second)
		out := newEmitted()
		w := startWorld(t, fmt.Sprintf(upgradeConfig, dir)+"service::extensions: [file_storage, network, alert_console]", out.destination)
		w.sendEach(checkIn("hidden", "success"))
		w.sendEach(jobFails("hidden", "quota is spent"))
		firing := out.firing()
		assert.Contains(t, firing[len(firing)-1].text, `"novelty":"recurring"`)
	})
}
