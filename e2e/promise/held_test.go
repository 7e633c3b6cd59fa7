package promise

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests are of what happens to an incident while it is held.

func TestACausesOwnErrorsDoNotHideItsFailure(t *testing.T) {
	for kind, fail := range waysToBreak {
		t.Run(kind, func(t *testing.T) {
			watching(t, inhibiting(postgresHoldsJobs), func(t *testing.T, w *world, out *emitted) {
				w.sendEach(jobLogs("postgres", "the cache is cold"), checkIn("postgres", "success"))
				out.expect("postgres firing")
				time.Sleep(time.Minute)
				w.sendEach(fail("postgres")...)
				assert.Contains(t, out.news(), "postgres firing")
			})
		})
	}
}

func TestEachWayInWhichAnInhibitedJobHasFailedIsToldInTheEnd(t *testing.T) {
	for _, merge := range []bool{true, false} {
		config := inhibiting(postgresHoldsJobs) + fmt.Sprint("\nprocessors::incident::merge_job_failures: ", merge)
		watching(t, config, func(t *testing.T, w *world, out *emitted) {
			w.sendEach(jobFails("postgres", "no space"), jobFails("payout", corrupt), jobFails("payout", "no seats"), jobFails("payout", "no tables"))
			w.sendEach(checkIn("postgres", "success"))
			told := saying("payout", out.firing())
			require.Len(t, told, 1)
			assert.Equal(t, "earlier run: ledger is corrupt\nearlier run: no seats\nno tables", told[0].LatestError)
		})
	}
}

func TestAFailureThatMendsWhileItIsInhibitedIsNotToldWithItsErrors(t *testing.T) {
	watching(t, inhibiting(postgresHoldsJobs), func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("postgres", "no space"), jobLogs("payout", "the cache is cold"), jobFails("payout", corrupt))
		time.Sleep(10 * time.Minute)
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", "the cache is cold"), checkIn("payout", "success"), checkIn("postgres", "success"))
		assert.Len(t, saying("the cache is cold", out.firing()), 1)
		assert.Empty(t, saying(corrupt, out.firing()))
	})
}

// failBeforeItsErrorIsPolled returns the error, which is yet to be sent.
func (w *world) failBeforeItsErrorIsPolled() record {
	w.sendEach(checkIn("payout", "start"))
	time.Sleep(time.Second)
	logged := jobLogs("payout", "no seats")
	w.sendEach(jobFails("payout", corrupt))
	return logged
}

func TestLateErrorsThatAreHeldBringNoSecondResolve(t *testing.T) {
	watching(t, payoutConfig, func(_ *testing.T, w *world, out *emitted) {
		logged := w.failBeforeItsErrorIsPolled()
		w.sendEach(checkIn("payout", "success"))
		w.silence(pairs{"job": "payout"}, time.Hour)
		w.send(logged)
		out.expect("payout firing", "payout resolved")
	})
}

func TestErrorsThatArePolledAfterAResolveByHandStayOpen(t *testing.T) {
	watching(t, payoutConfig, func(t *testing.T, w *world, out *emitted) {
		logged := w.failBeforeItsErrorIsPolled()
		w.act("resolve", w.onlyOpen().IncidentKey, nil)
		w.send(logged)
		out.expect("payout firing", "payout resolved kim", "payout firing")
		assert.Len(t, saying("no seats", open(out.all())), 1)
	})
}

func TestAPagerThatHeardOnlyTheFailedRunIsNotPagedAgainByItsErrors(t *testing.T) {
	team := &destination{name: "team", format: pager, keys: "match: {team: economy}"}
	inWorld(t, payoutConfig, []*destination{team}, func(t *testing.T, w *world) {
		for range 3 {
			w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", "fatal: "+corrupt))
			time.Sleep(40 * time.Minute)
		}
		assert.Greater(t, len(team.firing()), 1, "it has had a reminder")
		assert.Len(t, team.pages(), 1)
	})
}

func TestAnEscalationHasAllThatTheFailedRunPrinted(t *testing.T) {
	lead := &destination{name: "lead", format: chat, keys: "escalate_after: 15m"}
	inWorld(t, payoutConfig, []*destination{lead}, func(t *testing.T, w *world) {
		w.sendEach(jobFails("payout", corrupt+"\nthe backup is gone too"), jobLogs("payout", corrupt))
		time.Sleep(20 * time.Minute)
		require.Len(t, lead.all(), 1)
		assert.Contains(t, lead.all()[0].text, "the backup is gone too")
	})
}

func TestAResolveDoesNotFollowTheRoutesOfASideThatWasHeld(t *testing.T) {
	for held, taken := range map[string]string{"type": errorRule, "team": "economy"} {
		unheard := &destination{name: "unheard", format: plain, keys: fmt.Sprintf("match: {%s: %s}", held, taken)}
		other := &destination{name: "other", format: plain}
		inWorld(t, payoutConfig, []*destination{unheard, other}, func(t *testing.T, w *world) {
			w.silence(pairs{held: taken}, time.Hour)
			w.sendEach(jobLogs("payout", "no seats"), jobFails("payout", corrupt), checkIn("payout", "success"))
			time.Sleep(2 * time.Hour)
			assert.Empty(t, unheard.all(), held)
			assert.NotEmpty(t, other.firing(), held)
		})
	}
}

func TestAnAlertThatIsOfferedAgainKeepsToItsRoute(t *testing.T) {
	errors, refusing := &destination{name: "errors", format: plain, keys: "match: {type: " + errorRule + "}"}, &destination{name: "stock", format: stock}
	inWorld(t, payoutConfig, []*destination{errors, refusing}, func(t *testing.T, w *world) {
		refusing.refuse(http.StatusServiceUnavailable)
		w.send(w.failBeforeItsErrorIsPolled())
		time.Sleep(time.Minute)
		require.Len(t, errors.all(), 1)
		assert.Equal(t, errorRule, errors.all()[0].Type)
	})
}

func TestACausesErrorsAreNotHeldByItsJobsEarlierFailure(t *testing.T) {
	config := inhibiting(`{while: {team: economy}, hold: {game: "*"}}`, "{name: payout, game: arena, labels: {team: economy}}")
	watching(t, config, func(t *testing.T, w *world, out *emitted) {
		w.sendEach(jobFails("payout", "no seats"))
		time.Sleep(time.Minute)
		w.sendEach(checkIn("payout", "start"), jobLogs("payout", corrupt), jobFails("payout", corrupt))
		assert.NotEmpty(t, saying(corrupt, out.firing()))
		assert.NotContains(t, w.why("job=payout"), inhibited)
	})
}
