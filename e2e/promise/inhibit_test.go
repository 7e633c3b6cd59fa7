package promise

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const postgresHoldsJobs = `{while: {job: postgres}, hold: {job: "*"}, equal: [game]}`

// inhibiting has those rules and jobs. By default the jobs are postgres and payout, which are never due.
func inhibiting(rules string, jobs ...string) string {
	list := "{name: postgres, game: arena}, {name: payout, game: arena}"
	if len(jobs) > 0 {
		list = strings.Join(jobs, ", ")
	}
	return fmt.Sprintf("connectors::heartbeat::jobs: [%s]\nprocessors::incident::inhibit: [%s]%s", list, rules, patientRule)
}

// waysToBreak has, for each kind of incident, what opens one for a job.
var waysToBreak = map[string]func(job string) []record{
	"errors":       func(job string) []record { return []record{jobLogs(job, job+" is down")} },
	"a failed run": func(job string) []record { return []record{jobFails(job, job+" is down")} },
	"both": func(job string) []record {
		return []record{jobLogs(job, job+" is down"), jobFails(job, job+" is down")}
	},
	"a missed run": func(job string) []record { return []record{checkIn(job, "missed")} },
}

func (w *world) incidentOf(job string) incident {
	w.t.Helper()
	found := w.incidents("match=job=" + job)
	require.NotEmpty(w.t, found, job)
	return found[0]
}

func (w *world) verdictOn(key string) string {
	w.t.Helper()
	return get[struct {
		Incidents struct{ Items []struct{ Answer string } }
	}](w, "why?key="+key).Incidents.Items[0].Answer
}

func TestWhatACauseHoldsIsToldWhenThatEnds(t *testing.T) {
	endings := map[string]func(w *world, cause string){
		"resolved": func(w *world, cause string) { w.act("resolve", cause, nil) },
		"silenced": func(w *world, _ string) { w.silence(pairs{"job": "postgres"}, time.Hour) },
		"no rule": func(w *world, _ string) {
			w.stop()
			w.configs = append(w.configs, "processors::incident::inhibit: []")
			w.start()
		},
	}
	for causeKind, cause := range waysToBreak {
		for heldKind, held := range waysToBreak {
			for ending, end := range endings {
				t.Run(causeKind+", "+heldKind+", "+ending, func(t *testing.T) {
					watching(t, inhibiting(postgresHoldsJobs), func(t *testing.T, w *world, out *emitted) {
						w.sendEach(cause("postgres")...)
						require.Contains(t, out.news(), "postgres firing")
						w.sendEach(held("payout")...)
						w.kill()
						w.start()
						time.Sleep(time.Minute)
						out.expect()
						explains := w.incidentOf("postgres")
						assert.Equal(t, 1, explains.Inhibits)
						assert.Equal(t, []string{"inhibited"}, w.why("job=payout"))
						assert.Contains(t, w.verdictOn(w.incidentOf("payout").IncidentKey), "No one was told: "+explains.IncidentKey+" explains it")

						end(w, explains.IncidentKey)
						time.Sleep(11 * time.Second)
						assert.Contains(t, out.news(), "payout firing")
						assert.Empty(t, w.why("job=payout"))
					})
				})
			}
		}
	}
}

func TestWhatMendsWhileItIsHeldIsNeverToldAndWhySaysSo(t *testing.T) {
	for _, kind := range []string{"a failed run", "both", "a missed run"} {
		t.Run(kind, func(t *testing.T) {
			watching(t, inhibiting(postgresHoldsJobs), func(t *testing.T, w *world, out *emitted) {
				w.sendEach(jobFails("postgres", "no space"))
				w.sendEach(waysToBreak[kind]("payout")...)
				w.sendEach(checkIn("payout", "success"), checkIn("postgres", "success"))
				out.expect("postgres firing", "postgres resolved")
				assert.Equal(t, []string{"inhibited"}, w.why("job=payout"))
				assert.Len(t, w.incidents("state=resolved"), 2)
			})
		})
	}
}

func TestACauseHoldsOnlyWhatItCanExplain(t *testing.T) {
	config := inhibiting(postgresHoldsJobs+`, {while: {job: postgres}, hold: {type: "*_silent"}}`,
		"{name: postgres, game: arena}", "{name: payout, game: arena, severity: critical}",
		"{name: other, game: quest}", "{name: gameless}", "{name: log_poll/eu, game: arena}", "{name: settle, game: arena}")
	watching(t, config, func(t *testing.T, w *world, out *emitted) {
		for _, job := range []string{"postgres", "payout", "other", "gameless", "log_poll/eu", "settle"} {
			w.sendEach(jobFails(job, "no space"))
		}
		out.expect("postgres firing", "payout firing", "other firing", "gameless firing", "log_poll/eu firing")

		w.sendEach(checkIn("jobwatch.agent", "success").with(pairs{"host.name": "node-1"}))
		time.Sleep(5 * time.Minute)
		assert.Len(t, saying("node_silent", out.firing()), 1)
	})
}

func TestACauseThatWasNotToldHoldsNothing(t *testing.T) {
	for kind, cause := range waysToBreak {
		t.Run(kind, func(t *testing.T) {
			watching(t, inhibiting(postgresHoldsJobs), func(_ *testing.T, w *world, out *emitted) {
				w.silence(pairs{"job": "postgres"}, time.Hour)
				w.sendEach(append(cause("postgres"), jobFails("payout", corrupt))...)
				out.expect("payout firing")
			})
		})
	}
}

func TestTheCausesLaterMessagesSayHowManyItHolds(t *testing.T) {
	watching(t, inhibiting(postgresHoldsJobs), func(_ *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("postgres", "no space"), jobLogs("a", corrupt), jobLogs("b", corrupt), jobFails("payout", corrupt))
		out.expect("postgres firing")
		w.act("ack", w.incidentOf("postgres").IncidentKey, nil)
		w.sendEach(jobLogs("c", corrupt), checkIn("postgres", "success"))
		out.expect("postgres acknowledged kim holding 3", "postgres resolved holding 4", "a firing", "b firing", "payout firing", "c firing")
	})
}

func TestWaitGivesTheCauseTimeToArrive(t *testing.T) {
	const rule = `{while: {job: postgres}, hold: {job: "*"}, wait: 30s}`
	for kind, held := range waysToBreak {
		t.Run(kind+" and a cause", func(t *testing.T) {
			watching(t, inhibiting(rule), func(_ *testing.T, w *world, out *emitted) {
				w.sendEach(held("payout")...)
				time.Sleep(20 * time.Second)
				w.sendEach(jobFails("postgres", "no space"))
				out.expect("postgres firing holding 1")
				time.Sleep(time.Minute)
				out.expect()
			})
		})
		t.Run(kind+" alone", func(t *testing.T) {
			watching(t, inhibiting(rule), func(t *testing.T, w *world, out *emitted) {
				w.sendEach(held("payout")...)
				time.Sleep(20 * time.Second)
				w.kill()
				w.start()
				out.expect()
				time.Sleep(10 * time.Second)
				assert.Contains(t, out.news(), "payout firing")
			})
		})
	}
}

func TestAFailureThatEndsWhileItWaitsIsStillTold(t *testing.T) {
	for _, kind := range []string{"a failed run", "a missed run"} {
		watching(t, inhibiting(`{while: {job: postgres}, hold: {job: "*"}, wait: 30s}`), func(_ *testing.T, w *world, out *emitted) {
			w.sendEach(append(waysToBreak[kind]("payout"), checkIn("payout", "success"))...)
			out.expect("payout firing", "payout resolved")
		})
	}
}

func TestTwoRulesNeverHoldEachOthersIncidents(t *testing.T) {
	config := inhibiting(`{while: {job: postgres}, hold: {job: payout}, wait: 10s}, {while: {job: payout}, hold: {job: postgres}, wait: 10s}`)
	for name, before := range map[string]func(*world){
		"both are new": func(*world) {},
		"both were told before there were rules": func(w *world) {
			w.stop()
			w.configs = append(w.configs, "processors::incident::inhibit: []")
			w.start()
			w.sendEach(jobFails("postgres", "no space"), jobFails("payout", corrupt))
			w.stop()
			w.configs = w.configs[:len(w.configs)-1]
			w.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			watching(t, config, func(t *testing.T, w *world, out *emitted) {
				before(w)
				for range 4 {
					time.Sleep(time.Hour)
					out.news()
					w.sendEach(jobFails("postgres", "no space"), jobFails("payout", corrupt))
					time.Sleep(time.Minute)
					assert.Len(t, out.news(), 1)
				}
			})
		})
	}
}

func TestACauseOfWhichNothingIsHeardForADayExplainsNothing(t *testing.T) {
	config := inhibiting(postgresHoldsJobs, "{name: postgres, game: arena, repeat_interval: 0s}", "{name: payout, game: arena, repeat_interval: 0s}")
	watching(t, config, func(_ *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("postgres", "no space"), jobFails("payout", corrupt))
		time.Sleep(25 * time.Hour)
		out.expect("postgres firing")
		time.Sleep(2 * time.Hour)
		out.expect("payout firing")
	})
}

func TestActionsPassThroughInhibition(t *testing.T) {
	watching(t, inhibiting(postgresHoldsJobs), func(_ *testing.T, w *world, out *emitted) {
		w.sendEach(checkIn("postgres", "missed"), checkIn("payout", "missed"))
		cause, held := w.incidentOf("postgres").IncidentKey, w.incidentOf("payout").IncidentKey
		w.act("ack", held, nil)
		w.act("unack", held, nil)
		w.act("ack", cause, pairs{"for": "1h"})
		time.Sleep(2 * time.Hour)
		w.act("ack", cause, nil)
		w.act("unack", cause, nil)
		w.act("resolve", held, nil)
		w.act("resolve", cause, nil)
		out.expect("postgres firing", "postgres acknowledged kim holding 1", "postgres firing holding 1",
			"postgres acknowledged kim holding 1", "postgres firing kim holding 1", "postgres resolved kim")
	})
}

func TestAnInhibitorWhoseErrorsAreHeldUnjudgedSurvivesARestart(t *testing.T) {
	watching(t, inhibiting(postgresHoldsJobs+", {while: {job: payout}, hold: {job: ranking}}"), func(t *testing.T, w *world, out *emitted) {
		w.silence(pairs{"game": "kart"}, time.Hour)
		w.sendEach(jobFails("payout", "disk is full"), jobFails("postgres", "postgres is down"), checkIn("payout", "start"))
		late := jobLogs("payout", corrupt)
		w.sendEach(jobFails("payout", "out of memory"))
		w.send(late)
		out.news()

		w.kill()
		w.start()
		out.expect()
		w.sendEach(checkIn("postgres", "success"))
		time.Sleep(time.Minute)
		assert.NotEmpty(t, saying(corrupt, out.all()))
	})
}

func TestASilenceOnAFailedRunDoesNotKeepItsErrorsWaitingForACause(t *testing.T) {
	watching(t, inhibiting(`{while: {job: postgres}, hold: {job: "*"}, wait: 3m}`), func(_ *testing.T, w *world, out *emitted) {
		w.sendEach(waysToBreak["both"]("payout")...)
		w.silence(pairs{"type": failed}, time.Hour)
		time.Sleep(2 * time.Minute)
		out.expect()
		time.Sleep(time.Minute)
		out.expect("payout firing")
	})
}

func TestASilenceHoldsWhatWasInhibitedWhenItBegan(t *testing.T) {
	for kind, records := range waysToBreak {
		t.Run(kind, func(t *testing.T) {
			watching(t, inhibiting(postgresHoldsJobs), func(t *testing.T, w *world, out *emitted) {
				w.sendEach(jobFails("postgres", "postgres is down"))
				w.sendEach(records("payout")...)
				time.Sleep(time.Minute)
				w.silence(pairs{"job": "payout"}, 10*time.Minute)
				w.sendEach(checkIn("postgres", "success"))
				time.Sleep(9 * time.Minute)
				assert.Empty(t, saying("payout", out.all()))

				time.Sleep(2 * time.Minute)
				assert.Len(t, slices.DeleteFunc(saying("payout", out.all()), func(m message) bool { return m.Repeats > 0 }), 1)
			})
		})
	}
}

func TestAnInhibitedFailureDoesNotMakeTheResolveOfItsErrorsNew(t *testing.T) {
	onlyNew := &destination{name: "new", format: plain, keys: "match: {novelty: new, job: payout}"}
	inWorld(t, inhibiting(postgresHoldsJobs), []*destination{onlyNew}, func(t *testing.T, w *world) {
		w.sendEach(jobLogs("payout", corrupt))
		w.act(resolve, w.onlyOpen().IncidentKey, nil)
		time.Sleep(time.Minute)
		require.Len(t, onlyNew.all(), 2)

		w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("postgres", "postgres is down"), jobFails("payout", "disk is full"))
		w.runWell()
		time.Sleep(time.Minute)
		assert.Len(t, onlyNew.all(), 2)
	})
}

func TestWhyNamesTheInhibitorOfAFlappingJob(t *testing.T) {
	watching(t, inhibiting(postgresHoldsJobs), func(t *testing.T, w *world, _ *emitted) {
		w.sendEach(jobFails("postgres", "postgres is down"))
		for range 4 {
			w.sendEach(jobFails("payout", corrupt))
			w.runWell()
		}
		assert.Equal(t, inhibited, w.incidentOf("payout").Hold.Reason)
	})
}

func TestLateErrorsJoinTheirRunThoughAnEarlierFailureOfTheirsEndedUntold(t *testing.T) {
	watching(t, inhibiting(postgresHoldsJobs), func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("postgres", "postgres is down"), jobLogs("payout", corrupt), jobFails("payout", "disk is full"))
		time.Sleep(time.Minute)
		w.sendEach(jobLogs("payout", corrupt), checkIn("payout", "success"))
		time.Sleep(time.Minute)
		w.sendEach(checkIn("payout", "start"))
		late := jobLogs("payout", corrupt)
		w.sendEach(jobFails("payout", "out of memory"))
		w.send(late)
		w.sendEach(checkIn("postgres", "success"))
		time.Sleep(time.Minute)

		failure, errors := saying("out of memory", out.all()), saying(corrupt, out.all())
		require.NotEmpty(t, failure)
		require.NotEmpty(t, errors)
		assert.Equal(t, failure[0].IncidentKey, errors[0].IncidentKey)
	})
}
