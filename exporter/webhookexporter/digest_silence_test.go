package webhookexporter

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// ofEconomy returns alerts with one cause and one team, on two games and with two severities.
func ofEconomy(n int) []alert.Alert {
	alerts := brokenByOutage(n)
	for i := range alerts {
		alerts[i].Labels = map[string]string{"team": "economy"}
	}
	alerts[n-1].Game, alerts[n-1].Severity, alerts[n-1].Labels["tier"] = "arena-us", alert.Warning, "gold"
	return alerts
}

func TestASilenceHoldsADigestOnlyIfItCoversAllItsMembersOrNamesIt(t *testing.T) {
	for matchers, held := range map[string]bool{
		"team=economy": true, "labels.team=economy": true, "game=arena-*": true, "job=job-*": true, "severity!=critical": true,
		"team!=social": true, "owner!=kim": true, "type=game_job_failure": true, "destination=webhook": true,
		"type=digest": true, "type=*": true, "incidentKey=digest:*": true, "type=digest team=economy": true,

		"team!=economy": false, "job!=job-1": false, "game!=arena-us": false, "game=arena-eu": false, "type!=game_job_failure": false,
		"severity=error": false, "tier=gold": false, "tier!=gold": false, "incidentKey!=job-1": false, "summary!=job-*": false,
		"type=* team!=economy": false, "destination=webhook team!=economy": false,
	} {
		run(t, "digest: {after: 0}", func(t *testing.T, h *harness) {
			alerts := ofEconomy(3)
			h.send(alerts[0])
			h.send(alerts[1:]...)
			h.crash()
			h.quiet(strings.Fields(matchers)...)
			time.Sleep(2 * time.Minute)
			assert.Equal(t, held, h.delivery(h.delivery("job-2:1").Into+":2").State == console.Silenced, matchers)

			h.silence()
			time.Sleep(10 * time.Second)
			assert.Contains(t, h.hook.text(), "job-2 on arena-us", matchers)
		})
	}
}

func TestADigestWithTooManyValuesToJudgeIsSent(t *testing.T) {
	for matchers, want := range map[string]int{"job!=job-39": 2, "team=economy": 1} {
		run(t, "digest: {after: 0}", func(t *testing.T, h *harness) {
			for _, a := range ofEconomy(40) {
				h.send(a)
			}
			h.crash()
			h.quiet(matchers)
			time.Sleep(2 * time.Minute)
			assert.Len(t, h.hook.requests(), want, matchers)
		})
	}
}

func TestAHeldDigestIsSentOnceAMemberOutgrowsTheSilence(t *testing.T) {
	run(t, "digest: {after: 0}", func(t *testing.T, h *harness) {
		alerts := ofEconomy(2)
		h.send(alerts[0])
		h.send(alerts[1])
		h.quiet("severity!=critical")
		time.Sleep(2 * time.Minute)
		h.send(severe(version(alerts[0], 2), alert.Critical))
		assert.Contains(t, h.hook.text(), "job-1 on arena-us")
	})
}

func TestAFallbackJudgesADigestByItsMembersToo(t *testing.T) {
	for matchers, want := range map[string]int{"team!=economy": 1, "team=economy": 0} {
		run(t, "digest: {after: 0}\n"+withFallback, func(t *testing.T, h *harness) {
			h.quiet("destination=webhook/fallback", matchers)
			h.hook.first(answer{status: 400})
			h.send(ofEconomy(2)...)
			assert.Len(t, h.fallback.requests(), want, matchers)
		})
	}
}
