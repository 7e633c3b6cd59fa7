package promise

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tolerantConfig = "connectors::heartbeat::jobs: [{name: payout, game: arena, fail_after: 3, max_runtime: 2h}]"

// runStyles has the ways in which a run that logs an error and then fails can be heard of.
var runStyles = map[string]func(*world){
	"with a start": func(w *world) {
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", corrupt))
	},
	"without a start": func(w *world) { w.sendEach(jobLogs("payout", corrupt), jobFails("payout", corrupt)) },
	"its error comes late": func(w *world) {
		w.sendEach(checkIn("payout", "start"))
		logged := jobLogs("payout", corrupt)
		w.sendEach(jobFails("payout", corrupt))
		time.Sleep(20 * time.Second)
		w.send(logged)
	},
}

func (w *world) runWell() { w.sendEach(checkIn("payout", "start"), checkIn("payout", "success")) }

func TestTenFlapsSendSixMessages(t *testing.T) {
	for style, fail := range runStyles {
		for _, period := range []time.Duration{time.Minute, 10 * time.Minute} {
			t.Run(fmt.Sprint(style, ", every ", period), func(t *testing.T) {
				all := []*destination{{name: "json", format: plain}, {name: "chat", format: chat}, {name: "pager", format: pager}}
				inWorld(t, payoutConfig, all, func(t *testing.T, w *world) {
					for range 10 {
						time.Sleep(period)
						fail(w)
						time.Sleep(period)
						w.runWell()
					}
					assert.Contains(t, w.why("job=payout"), "flapping")
					w.runWell()
					w.runWell()
					time.Sleep(2 * time.Hour)
					for _, d := range all {
						assert.Len(t, d.all(), 6, d.name)
						assert.Len(t, saying("is flapping", d.all()), 1, d.name)
						assert.Empty(t, open(d.all()), d.name)
					}
				})
			})
		}
	}
}

func TestAToleratedRunsErrorsAreHeldWithIt(t *testing.T) {
	for style, fail := range runStyles {
		t.Run(style, func(t *testing.T) {
			all := oneOfEach()
			inWorld(t, tolerantConfig, all, func(t *testing.T, w *world) {
				for range 12 {
					fail(w)
					time.Sleep(40 * time.Minute)
					w.kill()
					w.start()
					fail(w)
					assert.Contains(t, w.why("job=payout", "type="+errorRule), "tolerated")
					w.runWell()
					time.Sleep(time.Minute)
					require.Empty(t, w.openIncidents())
				}
				for range 3 {
					require.Empty(t, all[0].all())
					fail(w)
					time.Sleep(time.Minute)
				}
				for _, d := range all {
					assert.Len(t, d.pages(), 1, d.name)
					if d.format != stock {
						assert.Len(t, d.all(), 1, d.name)
					}
					assert.NotEmpty(t, saying(corrupt, d.firing()), d.name)
				}
			})
		})
	}
}

func TestErrorsThatArePolledAfterATolerantJobHasRecoveredAreNotTold(t *testing.T) {
	hook := &destination{name: "json", format: plain}
	inWorld(t, tolerantConfig, []*destination{hook}, func(t *testing.T, w *world) {
		w.sendEach(checkIn("payout", "start"))
		logged := jobLogs("payout", corrupt)
		w.sendEach(jobFails("payout", ""))
		w.runWell()
		time.Sleep(10 * time.Minute)
		w.send(logged)
		time.Sleep(3 * time.Hour)
		assert.Empty(t, hook.all())
	})
}

func TestToleranceHidesNoErrorForEver(t *testing.T) {
	keepLogging := func(w *world, length time.Duration) {
		for range length / (10 * time.Second) {
			w.send(jobLogs("payout", corrupt))
			time.Sleep(10 * time.Second)
		}
	}
	for name, happen := range map[string]func(*world){
		"its run ends well, long after": func(w *world) {
			w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt))
			time.Sleep(time.Hour)
			w.sendEach(checkIn("payout", "success"))
		},
		"the next run logs it too, and ends well": func(w *world) {
			runStyles["with a start"](w)
			w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), checkIn("payout", "success"))
		},
		"no run logged it": func(w *world) {
			w.runWell()
			keepLogging(w, 2*time.Minute)
		},
		"its job never checks in": func(w *world) { keepLogging(w, 121*time.Minute) },
		"its run never ends": func(w *world) {
			w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt))
			time.Sleep(3*time.Hour + time.Minute)
		},
		"its job never runs again": func(w *world) {
			w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", ""))
			time.Sleep(time.Hour)
		},
		"it goes on after the job has recovered": func(w *world) {
			runStyles["with a start"](w)
			w.runWell()
			time.Sleep(time.Millisecond)
			keepLogging(w, 2*time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			hook := &destination{name: "json", format: plain}
			inWorld(t, tolerantConfig, []*destination{hook}, func(t *testing.T, w *world) {
				happen(w)
				time.Sleep(time.Second)
				assert.NotEmpty(t, saying(corrupt, hook.firing()))
			})
		})
	}
}

func TestResolvingAnOldDeploymentByHandAcceptsTheRollback(t *testing.T) {
	hook := &destination{name: "json", format: plain}
	inWorld(t, "connectors::heartbeat::jobs: [{name: payout, schedule: '0 * * * *'}]", []*destination{hook}, func(t *testing.T, w *world) {
		runHourly := func(deployments ...string) {
			for _, deployment := range deployments {
				time.Sleep(time.Hour)
				w.send(checkIn("payout", "success").with(pairs{"service.version": deployment}))
			}
		}
		runHourly("v1", "v2", "v1", "v1", "v1", "v1")
		require.Len(t, hook.all(), 1)
		assert.Equal(t, "job_old_deployment", hook.all()[0].Type)

		w.post("incidents/"+hook.all()[0].IncidentKey+"/resolve", pairs{})
		w.kill()
		w.start()
		runHourly("v1", "v1", "v1", "v2", "v2")
		assert.Len(t, hook.all(), 2)
		assert.Empty(t, open(hook.all()))
	})
}

func TestFlapsWithTwoCausesTellBothInEachOfThreeIncidents(t *testing.T) {
	d := &destination{name: "chat", format: chat}
	inWorld(t, payoutConfig, []*destination{d}, func(t *testing.T, w *world) {
		for range 10 {
			time.Sleep(time.Minute)
			w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", "disk is full"))
			time.Sleep(time.Minute)
			w.runWell()
		}
		w.runWell()
		w.runWell()
		time.Sleep(2 * time.Hour)
		assert.Len(t, d.all(), 9)
		assert.Len(t, slices.DeleteFunc(saying("disk is full", d.all()), func(m message) bool { return !m.fires }), 3)
		assert.Empty(t, open(d.all()))
	})
}

func TestWhyNamesTheHoldOfEachSide(t *testing.T) {
	watching(t, tolerantConfig+patientRule, func(t *testing.T, w *world, _ *emitted) {
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), checkIn("payout", "success"))
		time.Sleep(time.Minute)
		w.act(ack, w.onlyOpen().IncidentKey, nil)
		runStyles["with a start"](w)
		w.onlyOpen()
		assert.Equal(t, []string{acknowledged, tolerated}, w.why("job=payout"))
	})
}

func TestErrorsThatWereNeverToldDoNotRouteTheResolve(t *testing.T) {
	all, errors := &destination{name: "all", format: plain}, &destination{name: "errors", format: plain, keys: "match: {severity: error}"}
	inWorld(t, "connectors::heartbeat::jobs: [{name: payout, game: arena, severity: warning}]", []*destination{all, errors}, func(t *testing.T, w *world) {
		w.silence(pairs{"type": errorRule}, time.Hour)
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", "disk is full"))
		w.runWell()
		time.Sleep(time.Minute)
		assert.Len(t, all.all(), 2)
		assert.Empty(t, errors.all())
	})
}

func TestAReminderDoesNotMoveToTheLateErrorsOfAToleratedRun(t *testing.T) {
	watching(t, tolerantConfig+patientRule, func(t *testing.T, w *world, out *emitted) {
		w.sendEach(checkIn("payout", "start"))
		late := jobLogs("payout", corrupt)
		for range 3 {
			w.sendEach(jobFails("payout", "disk is full"))
			time.Sleep(10 * time.Minute)
		}
		w.send(late)
		time.Sleep(26 * time.Hour)
		failures := saying("disk is full", out.all())
		require.Len(t, failures, 2)
		assert.Equal(t, failures[0].IncidentKey, failures[1].IncidentKey)
	})
}
