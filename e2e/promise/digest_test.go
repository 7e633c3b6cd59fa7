package promise

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const economyJobs = `connectors::heartbeat::jobs:
  - {name: audit, game: arena, labels: {team: economy}}
  - {name: backup, game: arena, labels: {team: economy}}
  - {name: cleanup, game: arena, labels: {team: economy}}
  - {name: export, game: arena, labels: {team: economy}}
  - {name: payout, game: arena, labels: {team: economy}}
  - {name: settle, game: arena, labels: {team: economy}}`

// loseDatabase has three jobs told singly, export begin a digest, and payout wait for its next message.
func (w *world) loseDatabase() {
	for _, job := range []string{"audit", "backup", "cleanup", "export", "payout"} {
		w.sendEach(jobFails(job, "connection refused"))
	}
}

// answerAbout returns the first line that `jobwatch why` has for a job's incident.
func (w *world) answerAbout(job string) string {
	type why struct {
		Incidents struct{ Items []struct{ Answer string } }
	}
	return get[why](w, "why?match=job="+job).Incidents.Items[0].Answer
}

func TestASilenceThatCoversNoMemberDoesNotHoldTheirDigest(t *testing.T) {
	for _, match := range []pairs{{"team": pairs{"not": "economy"}}, {"team": pairs{"not": "economy"}, "destination": "webhook/duty"}} {
		duty := &destination{name: "duty", format: pager}
		inWorld(t, economyJobs, []*destination{duty}, func(t *testing.T, w *world) {
			w.silence(match, time.Hour)
			w.loseDatabase()
			time.Sleep(2 * time.Minute)
			assert.NotEmpty(t, saying("payout on arena", duty.firing()))
		})
	}
}

func TestWhyNamesTheSilenceThatHoldsAMembersDigest(t *testing.T) {
	duty := &destination{name: "duty", format: pager}
	inWorld(t, economyJobs, []*destination{duty}, func(t *testing.T, w *world) {
		w.loseDatabase()
		w.silence(pairs{"team": "economy", "destination": "webhook/duty"}, time.Hour)
		time.Sleep(2 * time.Minute)
		assert.Regexp(t, `^No one was told: silenced at webhook/duty, in a digest \(silence \w+ \(.*team=economy\) covers it\)`, w.answerAbout("payout"))
		assert.Equal(t, []string{"silenced"}, w.why("job=payout"))

		time.Sleep(time.Hour)
		assert.NotEmpty(t, saying("payout on arena", duty.firing()))
	})
}

// digestAt returns the key of the first digest that a destination got.
func digestAt(d *destination) string { return saying(`"digest"`, d.firing())[0].incident() }

func jobsOf(incidents []incident) (jobs []string) {
	for _, i := range incidents {
		jobs = append(jobs, i.Job)
	}
	slices.Sort(jobs)
	return slices.Compact(jobs)
}

func TestAnActionOnADigestLeavesOutWhatHasAlsoFailedInAnotherWay(t *testing.T) {
	for name, fail := range map[string]func(job, text string) []record{
		"runs": func(job, text string) []record { return []record{jobFails(job, text)} },
		"runs and their errors": func(job, text string) []record {
			return []record{checkIn(job, "start"), jobLogs(job, text), jobFails(job, text)}
		},
		"errors of another class": func(job, text string) []record {
			return []record{checkIn(job, "start"), jobLogs(job, text).with(pairs{"error.type": strings.Fields(text)[0]}), jobFails(job, text)}
		},
	} {
		duty, lead := &destination{name: "duty", format: pager}, &destination{name: "lead", format: plain, keys: "escalate_after: 10m"}
		inWorld(t, economyJobs, []*destination{duty, lead}, func(t *testing.T, w *world) {
			for _, job := range []string{"audit", "backup", "cleanup", "export", "payout", "backup", "export"} {
				w.sendEach(fail(job, "connection refused")...)
			}
			w.sendEach(slices.Concat(fail("audit", "disk full"), fail("payout", "ledger mismatch"))...)
			digest := digestAt(duty)
			assert.Len(t, w.act("ack", digest, nil).Members, 3, name)
			// Errors with another cause are another incident, so payout's first is still a member that no one has taken.
			taken := slices.ContainsFunc(duty.all(), func(m message) bool { return m.acknowledges && m.IncidentKey == digest })
			assert.Equal(t, name == "runs", taken, name)

			time.Sleep(11 * time.Minute)
			assert.NotEmpty(t, saying("disk full", lead.firing()), name)
			assert.NotEmpty(t, saying("ledger mismatch", lead.firing()), name)
			assert.Empty(t, saying("backup", lead.firing()), name)

			w.act("resolve", digest, nil)
			assert.Equal(t, []string{"audit", "payout"}, jobsOf(w.incidents("state=firing")), name)
			status, text := w.try("incidents/"+digest+"/ack", "")
			assert.Equal(t, http.StatusConflict, status, name)
			assert.Contains(t, text, "has also failed in another way", name)
		})
	}
}

func TestRemindersDoNotTakeAnIncidentOutOfItsDigestsReach(t *testing.T) {
	duty := &destination{name: "duty", format: pager}
	inWorld(t, economyJobs, []*destination{duty}, func(t *testing.T, w *world) {
		for range 3 {
			for _, job := range []string{"audit", "backup", "cleanup", "export", "payout"} {
				w.sendEach(checkIn(job, "start"), jobLogs(job, "connection refused"), jobFails(job, "starting\nconnection refused"))
			}
			time.Sleep(61 * time.Minute)
		}
		assert.Len(t, w.act("ack", digestAt(duty), nil).Members, 5)
	})
}

func TestAcknowledgingADigestAgainIsOneMessage(t *testing.T) {
	room := &destination{name: "room", format: plain, keys: "digest: {after: 0}"}
	inWorld(t, economyJobs, []*destination{room}, func(t *testing.T, w *world) {
		w.loseDatabase()
		w.act("ack", digestAt(room), pairs{"for": "1h"})
		before := len(room.all())
		w.act("ack", digestAt(room), pairs{"for": "2h"})
		assert.Len(t, room.all(), before+1)
	})
}

func TestAFailureThatJoinsAnAcknowledgedDigestIsToldAtOnce(t *testing.T) {
	duty := &destination{name: "duty", format: pager}
	inWorld(t, economyJobs, []*destination{duty}, func(t *testing.T, w *world) {
		w.loseDatabase()
		w.act("ack", digestAt(duty), nil)
		before := len(duty.pages())
		w.sendEach(jobFails("settle", "connection refused"))
		assert.Len(t, saying("settle on arena", duty.pages()[before:]), 1)
	})
}

func TestAnAcknowledgementDoesNotPutOffADigestsUpdates(t *testing.T) {
	room := &destination{name: "room", format: plain, keys: "digest: {after: 0}"}
	inWorld(t, economyJobs, []*destination{room}, func(t *testing.T, w *world) {
		w.sendEach(jobFails("audit", "connection refused"))
		w.act("ack", digestAt(room), pairs{"for": "1h"})
		w.act("ack", digestAt(room), pairs{"for": "2h"})
		w.sendEach(jobFails("backup", "connection refused"), jobFails("settle", "connection refused"))
		time.Sleep(2 * time.Minute)
		assert.NotEmpty(t, saying("settle on arena", room.firing()))
	})
}

func TestResolvingADigestFirstNamesItsNewMembersOnThePageThatIsOpen(t *testing.T) {
	for _, acknowledged := range []bool{false, true} {
		duty := &destination{name: "duty", format: pager}
		inWorld(t, economyJobs, []*destination{duty}, func(t *testing.T, w *world) {
			w.loseDatabase()
			if acknowledged {
				w.act("ack", digestAt(duty), nil)
			}
			w.sendEach(jobFails("settle", "connection refused"))
			before := len(duty.pages())
			w.act("resolve", digestAt(duty), nil)
			assert.NotEmpty(t, saying("settle on arena", duty.firing()))
			assert.Len(t, duty.pages(), before)
			assert.Empty(t, open(duty.all()))
		})
	}
}

func TestAnActionOnADigestLeavesOutAFailureThatItsSourceHolds(t *testing.T) {
	for _, verb := range []string{"ack", "resolve"} {
		duty := &destination{name: "duty", format: pager}
		inWorld(t, economyJobs, []*destination{duty}, func(t *testing.T, w *world) {
			for _, job := range []string{"audit", "backup", "cleanup", "export", "payout"} {
				w.sendEach(jobFails(job, "connection refused"))
			}
			w.silence(pairs{"job": []string{"export", "payout"}}, time.Minute)
			w.sendEach(jobFails("payout", "ledger mismatch"), jobFails("export", "connection refused"))
			assert.Len(t, w.act(verb, digestAt(duty), nil).Members, 4, verb)
			time.Sleep(2 * time.Minute)
			assert.NotEmpty(t, saying("ledger mismatch", duty.firing()), verb)
		})
	}
}
