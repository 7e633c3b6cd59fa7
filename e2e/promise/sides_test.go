package promise

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests are of how far a hold on a job's errors reaches its failed run.

const (
	criticalPayout = "connectors::heartbeat::jobs: [{name: payout, game: arena, severity: critical, labels: {team: economy}}, {name: postgres, game: arena, severity: critical}]"
	harmless       = "the cache is cold"
)

func failedRuns(out *emitted) (told []message) {
	for _, m := range saying("payout", out.firing()) {
		if m.Type == failed {
			told = append(told, m)
		}
	}
	return told
}

// silenceHarmlessError silences, by its button, an error that has since resolved.
func (w *world) silenceHarmlessError() {
	w.sendEach(checkIn("payout", "start"), jobLogs("payout", harmless), checkIn("payout", "success"))
	w.silence(w.openIncidents()[0].Matchers, 30*24*time.Hour)
	time.Sleep(time.Hour)
}

func TestASilenceThatLeavesOutAJobDoesNotHoldItsFailedRunByItsErrors(t *testing.T) {
	for _, match := range []pairs{{"severity": pairs{"not": "critical"}}, {"team": pairs{"not": "economy"}}, {"type": errorRule}} {
		watching(t, criticalPayout, func(t *testing.T, w *world, out *emitted) {
			w.silence(match, time.Hour)
			w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", corrupt))
			assert.Len(t, out.firing(), 1, match)
			assert.Len(t, failedRuns(out), 1, match)
		})
	}
}

func TestAnInhibitionThatLeavesOutAJobDoesNotHoldItsFailedRunByItsErrors(t *testing.T) {
	config := criticalPayout + "\nprocessors::incident::inhibit: [{while: {job: postgres}, hold: {team: {not: economy}}}]"
	watching(t, config, func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("postgres", "no space"), checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", corrupt))
		assert.Len(t, failedRuns(out), 1)
	})
}

func TestASilencedErrorHoldsOnlyARunThatEndsInIt(t *testing.T) {
	for output, told := range map[string]int{harmless: 0, "": 1, corrupt: 1, "ValueError: ledger mismatch\n" + harmless: 1} {
		watching(t, criticalPayout, func(t *testing.T, w *world, out *emitted) {
			w.silenceHarmlessError()
			w.sendEach(checkIn("payout", "start"), jobLogs("payout", harmless), jobFails("payout", output))
			assert.Len(t, failedRuns(out), told, output)
		})
	}
}

func TestARunThatFailsWithoutOutputEndsTheAcknowledgementOfItsError(t *testing.T) {
	team := &destination{name: "team", format: plain}
	inWorld(t, payoutConfig, []*destination{team}, func(t *testing.T, w *world) {
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", harmless))
		w.act("ack", w.onlyOpen().IncidentKey, nil)
		w.sendEach(jobFails("payout", ""))
		time.Sleep(time.Minute)
		require.Len(t, team.all(), 3)
		assert.Equal(t, failed, team.all()[2].Type)
		assert.False(t, team.all()[2].acknowledges)
	})
}

func TestABrokenJobIsRemindedOfThoughItsHarmlessErrorIsSilenced(t *testing.T) {
	for _, output := range []string{"", corrupt} {
		watching(t, criticalPayout, func(t *testing.T, w *world, out *emitted) {
			failForHours := func() {
				for range 3 {
					w.sendEach(checkIn("payout", "start"), jobLogs("payout", harmless), jobFails("payout", output))
					time.Sleep(time.Hour)
				}
			}
			w.silenceHarmlessError()
			failForHours()
			assert.Len(t, failedRuns(out), 3, output)

			w.silence(w.openIncidents()[0].Matchers, 24*time.Hour)
			failForHours()
			assert.Len(t, failedRuns(out), 3, "a silence on the merged incident stops them")
		})
	}
}

func TestAnInhibitedCauseIsNotLostInALaterSilence(t *testing.T) {
	watching(t, inhibiting(postgresHoldsJobs), func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("postgres", "no space"), jobFails("payout", corrupt))
		w.silence(pairs{"job": "payout"}, time.Minute)
		w.sendEach(jobFails("payout", "no seats"))
		time.Sleep(2 * time.Minute)
		w.sendEach(checkIn("postgres", "success"))
		assert.Len(t, saying(corrupt, out.firing()), 1)
	})
}

func TestAnInhibitionByTypeIgnoresTheErrorsOfAGoodRun(t *testing.T) {
	config := criticalPayout + "\nprocessors::incident::inhibit: [{while: {job: postgres, type: 'job_*'}, hold: {job: '*'}, wait: 30s}]"
	watching(t, config, func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobLogs("postgres", harmless), checkIn("postgres", "success"), jobLogs("settle", corrupt))
		time.Sleep(time.Minute)
		assert.Len(t, saying("settle", out.firing()), 1)

		w.sendEach(checkIn("postgres", "start"), jobLogs("postgres", "no space"), jobFails("postgres", "no space"), jobFails("payout", corrupt))
		time.Sleep(time.Minute)
		assert.NotEmpty(t, saying("no space", out.firing()))
		assert.Empty(t, failedRuns(out))
	})
}

func TestAnIncidentThatWasToldAsAWarningHoldsNoError(t *testing.T) {
	config := "connectors::heartbeat::jobs: [{name: cleanup, game: arena, severity: warning}, {name: payout, game: arena}, {name: postgres, game: arena}]" +
		"\nprocessors::incident::inhibit: [{while: {job: cleanup}, hold: {job: payout}}, {while: {job: postgres}, hold: {type: " + errorRule + "}}]"
	watching(t, config, func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("postgres", "no space"), checkIn("cleanup", "start"), jobLogs("cleanup", harmless), jobFails("cleanup", ""))
		require.Len(t, saying("cleanup", out.firing()), 1)
		require.Equal(t, "warning", saying("cleanup", out.firing())[0].Severity)
		w.sendEach(jobFails("payout", corrupt))
		assert.Len(t, failedRuns(out), 1)
	})
}
