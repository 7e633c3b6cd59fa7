package promise

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const teamsConfig = `
processors: {incident: {rules: [{label_attributes: [team], resolve_after: 12h}]}}
connectors: {heartbeat: {jobs: [{name: payout, labels: {team: economy}}]}}
`

// answer returns what `why` says of the one incident that meets a matcher.
func (w *world) answer(match string) string {
	w.t.Helper()
	stories := get[struct {
		Incidents struct{ Items []struct{ Answer string } }
	}](w, "why?match="+match).Incidents.Items
	require.Len(w.t, stories, 1)
	return stories[0].Answer
}

func TestADefaultTakesWhatNoOtherDestinationTakesAtOnce(t *testing.T) {
	economy := &destination{name: "economy", format: plain, keys: "match: {team: economy}"}
	lead := &destination{name: "lead", format: plain, keys: "escalate_after: 15m"}
	rest := &destination{name: "rest", format: plain, keys: "default: true"}
	inWorld(t, teamsConfig, []*destination{economy, lead, rest}, func(t *testing.T, w *world) {
		w.sendEach(jobFails("payout", "ledger mismatch"), serverLogs("shop is down").with(pairs{"team": "economy"}))
		w.sendEach(serverLogs("no free port").with(pairs{"team": "net"}))
		time.Sleep(time.Minute)
		assert.Len(t, economy.all(), 2)
		require.Len(t, rest.all(), 1)
		assert.Contains(t, rest.all()[0].text, "no free port")
		assert.Equal(t, "Someone was told: not yet escalated to webhook/lead (escalate_after has not passed); sent to webhook/rest; "+
			"not taken by webhook/economy (it takes team=economy, and the alert has team=net).", w.answer("team=net"))
		assert.Contains(t, w.answer("job=payout"), "not taken by webhook/rest (it is a default, and webhook/economy takes the alert)")

		w.sendEach(checkIn("payout", "success"))
		w.kill()
		w.start()
		time.Sleep(15 * time.Minute)
		assert.Len(t, lead.all(), 2)
		assert.Contains(t, w.answer("job=payout"), "not needed at webhook/lead (its incident resolved before it was escalated)")

		time.Sleep(13 * time.Hour)
		assert.Len(t, rest.all(), 2)
		for _, d := range []*destination{economy, lead, rest} {
			assert.Empty(t, open(d.all()), d.name)
		}
	})
}

func TestWhatOnlyWaitsToBeEscalatedIsNeitherToldNorUnrouted(t *testing.T) {
	lead := &destination{name: "lead", format: plain, keys: "escalate_after: 15m, match: {team: economy}"}
	inWorld(t, teamsConfig, []*destination{lead}, func(t *testing.T, w *world) {
		w.sendEach(serverLogs("shop is down").with(pairs{"team": "economy"}))
		assert.Equal(t, []string{"1 open incident"}, w.problems())
		assert.Contains(t, w.answer("team=economy"), "No one has been told yet")

		w.sendEach(serverLogs("no free port").with(pairs{"game.name": "kart"}))
		assert.Contains(t, w.problems(), "1 alert that no destination takes")
		assert.Contains(t, w.answer("game=kart"), "it takes team=economy, and the alert has no team")
	})
}

func TestAnAcknowledgementPutsOffAnEscalationUntilItEnds(t *testing.T) {
	team := &destination{name: "team", format: plain}
	lead := &destination{name: "lead", format: plain, keys: "escalate_after: 15m"}
	inWorld(t, teamsConfig, []*destination{team, lead}, func(t *testing.T, w *world) {
		w.sendEach(jobFails("payout", "ledger mismatch"), serverLogs("shop is down"))
		time.Sleep(5 * time.Minute)
		require.Len(t, team.all(), 2)
		for _, m := range team.all() {
			w.post("incidents/"+m.IncidentKey+"/ack", pairs{"for": "2h"})
		}
		w.kill()
		w.start()
		time.Sleep(2*time.Hour - time.Second)
		assert.Len(t, team.all(), 4)
		assert.Empty(t, lead.all())
		assert.Contains(t, w.answer("job=payout"), "sent to webhook/team")
		assert.Contains(t, w.answer("job=payout"), "not yet escalated to webhook/lead (someone has acknowledged it")

		time.Sleep(time.Minute)
		assert.Len(t, lead.all(), 2)
		assert.Len(t, lead.pages(), 2)
	})
}

func TestADefaultDoesNotTakeWhatQuietHoursHold(t *testing.T) {
	const quietHours = `extensions: {alert_console: {silences: [{match: {destination: webhook/economy}, schedule: "0 0 * * *", for: 7h}]}}`
	economy := &destination{name: "economy", format: plain, keys: "match: {team: economy}"}
	rest := &destination{name: "rest", format: plain, keys: "default: true"}
	inWorld(t, teamsConfig+quietHours, []*destination{economy, rest}, func(t *testing.T, w *world) {
		w.sendEach(serverLogs("shop is down").with(pairs{"team": "economy"})) // The bubble's clock starts at midnight.
		time.Sleep(6 * time.Hour)
		assert.Contains(t, w.answer("team=economy"), "No one was told: silenced at webhook/economy")
		time.Sleep(time.Hour + time.Minute)
		assert.Len(t, economy.all(), 1)
		assert.Empty(t, rest.all())
	})
}

func TestARouteThatCanNeverMatchIsInTheStatus(t *testing.T) {
	hook := &destination{name: "economy", format: plain, keys: "match: {taem: economy}"}
	inWorld(t, teamsConfig, []*destination{hook}, func(t *testing.T, w *world) {
		warnings := get[struct{ Warnings []struct{ Mend string } }](w, "status").Warnings
		require.Len(t, warnings, 1)
		assert.Equal(t, "Did you mean team?", warnings[0].Mend)
	})
}

func TestAPauseHoldsTheEscalationOfAnEarlierError(t *testing.T) {
	for name, meanwhile := range map[string]func(*world){
		"running":            func(*world) { time.Sleep(time.Hour) },
		"down when it's due": func(w *world) { w.stop(); time.Sleep(time.Hour); w.start() },
		"killed when held":   func(w *world) { time.Sleep(time.Hour); w.kill(); w.start() },
	} {
		t.Run(name, func(t *testing.T) {
			team, leads := &destination{name: "team", format: plain}, &destination{name: "leads", format: plain, keys: "escalate_after: 15m"}
			inWorld(t, payoutConfig+patientRule, []*destination{team, leads}, func(t *testing.T, w *world) {
				w.sendEach(jobLogs("payout", corrupt), jobLogs("ranking", "board is stale"))
				w.post("jobs/pause", pairs{"name": "payout"})
				meanwhile(w)
				time.Sleep(time.Minute)
				assert.Len(t, saying(corrupt, team.all()), 1)
				assert.Len(t, saying("board is stale", leads.all()), 1)
				assert.Empty(t, saying(corrupt, leads.all()))

				w.post("jobs/resume", pairs{"name": "payout"})
				time.Sleep(time.Minute)
				assert.Len(t, saying(corrupt, leads.all()), 1)
			})
		})
	}
}

func TestASilenceKnowsTheLabelOfAJobThatHasNeverFailed(t *testing.T) {
	watching(t, payoutConfig, func(t *testing.T, w *world, _ *emitted) {
		for label, want := range map[string]int{"team": http.StatusOK, "tier": http.StatusBadRequest} {
			status, text := w.try("silences", `{"match": {"game": "arena", "`+label+`": {"not": "economy"}}, "duration": "1h", "comment": "patch"}`)
			assert.Equal(t, want, status, text)
		}
	})
}

func TestTheEndOfASilenceDoesNotEscalateWhatSomeoneHasTaken(t *testing.T) {
	leads := &destination{name: "leads", format: plain, keys: "escalate_after: 15m"}
	inWorld(t, payoutConfig+patientRule, []*destination{leads}, func(t *testing.T, w *world) {
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", "disk is full"))
		w.silence(pairs{"type": errorRule}, time.Hour)
		time.Sleep(30 * time.Minute)
		key := w.onlyOpen().IncidentKey
		w.act(ack, key, nil)
		time.Sleep(time.Hour)
		assert.Len(t, leads.all(), 2, "the failure and its acknowledgement")

		w.act(unack, key, nil)
		time.Sleep(time.Minute)
		assert.Contains(t, leads.all()[2].text, corrupt)
	})
}
