package promise

import (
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
