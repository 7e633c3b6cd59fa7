package promise

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const nightlyJobs = `connectors::heartbeat::jobs:
  - {name: backup, schedule: '10 0 * * *', labels: {team: live, tier: one}}
  - {name: payout, schedule: '12 0 * * *', labels: {team: economy, tier: one}, severity: critical}
  - {name: ranking, schedule: '14 0 * * *', labels: {team: live, tier: one}}`

// downOver kills jobwatch just before the first of those minutes past midnight, and starts it just after the last.
func (w *world) downOver(first, last time.Duration) {
	time.Sleep(time.Until(midnight.Add(first*time.Minute - 10*time.Second)))
	w.kill()
	time.Sleep(time.Until(midnight.Add(last*time.Minute + 10*time.Second)))
	w.start()
	time.Sleep(46 * time.Second)
}

func routed(name, keys string) *destination {
	return &destination{name: name, format: plain, keys: keys}
}

func TestDowntimeTakesTheRoutesOfTheJobsThatItNames(t *testing.T) {
	economy, live := routed("economy", "match: {team: economy}"), routed("live", "match: {team: live}")
	lead := routed("lead", "match: {severity: [critical, error]}")
	inWorld(t, nightlyJobs, []*destination{economy, live, lead}, func(t *testing.T, w *world) {
		w.downOver(10, 10)
		assert.Len(t, saying("backup", live.firing()), 1)
		assert.Empty(t, economy.all())
		assert.Empty(t, lead.all(), "no critical job went unwatched")
		assert.Empty(t, w.why("type=monitor_downtime"), "it is not unrouted")

		w.downOver(12, 12)
		assert.Len(t, saying("payout", economy.firing()), 1)
		assert.Len(t, saying("payout", lead.firing()), 1)

		time.Sleep(20 * time.Minute)
		for _, d := range []*destination{economy, live, lead} {
			assert.Empty(t, saying("jobwatch was down", open(d.accepted())), d.name)
		}
	})
}

func TestDowntimeHasTheLabelsOfItsMostSevereJobs(t *testing.T) {
	live, tier := routed("live", "match: {team: live}"), routed("tier", "match: {tier: one, team: economy}")
	inWorld(t, nightlyJobs, []*destination{live, tier}, func(t *testing.T, w *world) {
		w.downOver(10, 12)
		assert.Empty(t, live.all())
		require.Len(t, tier.firing(), 1)
		assert.Regexp(t, `payout, from .*backup, from`, tier.firing()[0].text, "the critical job comes first")
	})
}

func TestAJobsLabelsAndSeverityKeepDowntimeFromNoOne(t *testing.T) {
	for job, minute := range map[string]time.Duration{"backup": 10, "payout": 12} {
		for name, c := range map[string]struct {
			keys    string
			silence pairs
		}{
			"a default":          {keys: "default: true"},
			"a route with not":   {keys: "match: {tier: {not: one}}"},
			"a warnings route":   {keys: "match: {severity: warning}"},
			"a silence":          {silence: pairs{"tier": "one"}},
			"a silence for chat": {silence: pairs{"tier": "one", "destination": "webhook/ops"}},
		} {
			t.Run(job+"/"+name, func(t *testing.T) {
				ops := routed("ops", c.keys)
				inWorld(t, nightlyJobs, []*destination{ops, routed("tier", "match: {tier: one}")}, func(t *testing.T, w *world) {
					if c.silence != nil {
						w.silence(c.silence, time.Hour)
					}
					w.downOver(minute, minute)
					told := saying(job, saying("jobwatch was down", ops.firing()))
					assert.NotEmpty(t, told)
					if job == "backup" {
						assert.Len(t, told, 1, "labels alone are no second message")
					}
				})
			})
		}
	}
}

func TestALaterDowntimeWithOtherJobsEndsAnAcknowledgement(t *testing.T) {
	ops := routed("ops", "")
	inWorld(t, nightlyJobs, []*destination{ops}, func(t *testing.T, w *world) {
		w.downOver(12, 12)
		key := saying("jobwatch was down", ops.firing())[0].IncidentKey
		w.post("incidents/"+key+"/ack", pairs{})
		w.downOver(14, 14)
		told := saying("ranking", ops.firing())
		require.Len(t, told, 1)
		assert.Equal(t, key, told[0].IncidentKey)
		assert.Contains(t, told[0].text, "payout", "the earlier job is still named")
		assert.Equal(t, "critical", told[0].Severity)
	})
}

func (w *world) answerAboutJob(job string) string {
	type answer struct {
		Jobs struct{ Items []struct{ Answer string } }
	}
	return get[answer](w, "why?match=job="+job).Jobs.Items[0].Answer
}

func TestWhySaysThatASlotFellInDowntimeUntilALaterRunHasEnded(t *testing.T) {
	inWorld(t, nightlyJobs, []*destination{routed("ops", "")}, func(t *testing.T, w *world) {
		const unknown = "T00:12:00Z fell while jobwatch was down, so its outcome is unknown."
		w.downOver(12, 12)
		assert.Contains(t, w.answerAboutJob("payout"), unknown)
		assert.NotContains(t, w.answerAboutJob("payout"), "It has not run yet")
		assert.Contains(t, w.answerAboutJob("ranking"), "It has not run yet")

		w.downOver(30, 30)
		w.sendEach(checkIn("payout", "start"))
		assert.Contains(t, w.answerAboutJob("payout"), unknown)
		assert.Contains(t, w.answerAboutJob("payout"), "It is running")
		w.sendEach(checkIn("payout", "success"))
		assert.Regexp(t, "^It is healthy", w.answerAboutJob("payout"))
	})
}

func TestWhySaysThatARunsEndFellInDowntime(t *testing.T) {
	config := "connectors::heartbeat::jobs: [{name: payout, every: 24h, max_runtime: 5m}]"
	inWorld(t, config, []*destination{routed("ops", "")}, func(t *testing.T, w *world) {
		w.sendEach(checkIn("payout", "start"))
		w.downOver(2, 10)
		assert.Regexp(t, `^Its run of \S+T00:00:01Z fell while jobwatch was down, so its outcome is unknown\. It is not overdue`, w.answerAboutJob("payout"))
	})
}

func TestUnroutedDowntimeIsAProblemEvenAsAWarning(t *testing.T) {
	config := "connectors::heartbeat::jobs: [{name: backup, schedule: '10 0 * * *'}]"
	inWorld(t, config, []*destination{routed("economy", "match: {team: economy}")}, func(t *testing.T, w *world) {
		w.downOver(10, 10)
		time.Sleep(20 * time.Minute)
		assert.Equal(t, []string{"1 alert that no destination takes"}, w.problems())
	})
}

func TestUnroutedDowntimeIsSentOnceItsTeamHasARoute(t *testing.T) {
	live := routed("live", "match: {team: lvie}")
	inWorld(t, nightlyJobs, []*destination{live}, func(t *testing.T, w *world) {
		w.downOver(10, 10)
		w.stop()
		w.configs = append(w.configs, "exporters::webhook/live::match: {team: live}")
		w.start()
		time.Sleep(20 * time.Second)
		assert.Len(t, saying("backup", live.firing()), 1)
	})
}

func TestATeamThatSilencedDowntimeDoesNotHearOfItsEnd(t *testing.T) {
	live, ops := routed("live", "match: {team: live}"), routed("ops", "default: true")
	inWorld(t, nightlyJobs, []*destination{live, ops}, func(t *testing.T, w *world) {
		w.silence(pairs{"team": "live"}, time.Hour)
		w.downOver(10, 10)
		time.Sleep(20 * time.Minute)
		assert.Empty(t, live.all())
		assert.Len(t, saying("jobwatch was down", ops.all()), 2)
	})
}

func TestDowntimePagesForNoRunThatHasSinceReportedOrIsSilenced(t *testing.T) {
	for name, excuse := range map[string]func(w *world){
		"finished": func(w *world) { w.sendEach(checkIn("payout", "success")) },
		"running":  func(w *world) { w.sendEach(checkIn("payout", "start")) },
		"silenced": func(w *world) { w.silence(pairs{"job": "payout"}, time.Hour) },
	} {
		lead, ops := routed("lead", "match: {severity: critical}"), routed("ops", "match: {severity: warning}")
		inWorld(t, nightlyJobs, []*destination{lead, ops}, func(t *testing.T, w *world) {
			time.Sleep(time.Until(midnight.Add(12*time.Minute - 2*time.Second)))
			w.kill()
			time.Sleep(4 * time.Second)
			w.start()
			time.Sleep(5 * time.Second)
			excuse(w)
			time.Sleep(20 * time.Minute)
			assert.Empty(t, saying("jobwatch was down", lead.all()), name)
			assert.Len(t, saying("jobwatch was down", ops.firing()), 1, name)
		})
	}
}

func TestASilenceOnOtherTeamsDoesNotHoldDowntime(t *testing.T) {
	ops := routed("ops", "default: true")
	inWorld(t, nightlyJobs, []*destination{ops, routed("live", "match: {team: live}")}, func(t *testing.T, w *world) {
		w.silence(pairs{"team": pairs{"not": "live"}}, time.Hour)
		w.downOver(10, 10)
		assert.Len(t, saying("backup", saying("jobwatch was down", ops.firing())), 1)
	})
}

func TestAnotherLostRunOfTheSameJobEndsAnAcknowledgement(t *testing.T) {
	ops := routed("ops", "")
	inWorld(t, "connectors::heartbeat::jobs: [{name: payout, schedule: '5,10 0 * * *'}]", []*destination{ops}, func(t *testing.T, w *world) {
		w.downOver(5, 5)
		w.act("ack", ops.firing()[0].IncidentKey, nil)
		before := len(ops.all())
		w.downOver(10, 10)
		require.Len(t, ops.all(), before+1)
		assert.False(t, ops.all()[before].acknowledges)
	})
}
