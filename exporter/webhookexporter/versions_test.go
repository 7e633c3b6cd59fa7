package webhookexporter

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// joined returns the two sides of an incident: its errors, and the failure that repeats them.
func joined(job string, failureVersion int64) (logged, failure alert.Alert) {
	logged = saying(firing(job), "ledger is corrupt")
	logged.Labels = map[string]string{"service.name": "arena"}
	failure = saying(version(firing(job), failureVersion), "ERROR ledger is corrupt")
	failure.Type, failure.Repeats, failure.Labels = alert.TypeFailed, 1, map[string]string{"team": "economy"}
	return logged, failure
}

func TestADestinationTakesEveryLaterVersionOfWhatItTook(t *testing.T) {
	run(t, `conditions: ['log.attributes["type"] == "game_job_failure"']`, func(t *testing.T, h *harness) {
		logged, failure := joined("a", 2)
		failure.Repeats = 0
		h.send(logged, failure, resolved(failure))
		h.send(version(failure, 4), resolved(version(failure, 4)))
		assert.Equal(t, []string{"a:1", "a:2", "a:3", "a:4", "a:5"}, keys(h.hook.requests()))
	})
}

func TestARepeatGoesOnlyWhereItsCauseWasNotHeard(t *testing.T) {
	for name, test := range map[string]struct {
		yaml     string
		first    answer
		silenced bool
		want     []string
	}{
		"delivered":    {want: []string{"a:1", "a:3"}},
		"pending":      {first: retryAfter("5"), want: []string{"a:1", "a:3"}},
		"in a chat":    {yaml: "format: slack", first: retryAfter("5"), want: []string{"a:1", "a:3"}},
		"failed":       {first: badRequest, want: []string{"a:2", "a:3"}},
		"silenced":     {silenced: true, want: []string{"a:2", "a:3"}},
		"not routed":   {yaml: `conditions: ['log.attributes["labels"]["team"] == "economy"']`, want: []string{"a:2", "a:3"}},
		"alertmanager": {yaml: "format: alertmanager", want: []string{"a:1", "a:2", "a:3"}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, test.yaml, func(t *testing.T, h *harness) {
				logged, failure := joined("a", 2)
				h.hook.first(test.first)
				if test.silenced {
					h.silence("a")
				}
				h.send(logged)
				h.silence()
				h.send(failure)
				time.Sleep(20 * time.Second)
				h.send(resolved(version(logged, 2)))
				assert.Equal(t, test.want, keys(h.hook.accepted()))
			})
		})
	}
}

func TestOnlyAlertmanagerGetsBothSidesAfterASilence(t *testing.T) {
	for format, want := range map[string][]string{"json": {"a:2"}, "alertmanager": {"a:1", "a:2"}} {
		run(t, "format: "+format, func(t *testing.T, h *harness) {
			h.silence("a")
			h.send(joined("a", 2))
			h.silence()
			time.Sleep(10 * time.Second)
			assert.Equal(t, want, keys(h.hook.requests()), format)
		})
	}
}

func TestARepeatOfADigestsMemberIsFoldedAndSoIsItsReminder(t *testing.T) {
	run(t, pagerDuty+"digest: {after: 0}", func(t *testing.T, h *harness) {
		logged, failure := joined("a", 2)
		h.send(logged, failure, saying(version(logged, 3), failure.LatestError))
		assert.Equal(t, "version 1 has told the same cause", h.delivery("a:2").Hold.Detail)
		assert.Equal(t, h.delivery("a:1").Into, h.delivery("a:3").Into)
		assert.Len(t, h.hook.requests(), 1)
	})
}

func TestALateRepeatAndItsResolveAreFolded(t *testing.T) {
	for name, first := range map[string]answer{"after the resolve": {}, "behind the resolve": retryAfter("5")} {
		t.Run(name, func(t *testing.T) {
			run(t, "", func(t *testing.T, h *harness) {
				logged, failure := joined("a", 3)
				h.hook.first(first)
				h.send(logged, resolved(logged))
				h.send(failure)
				h.crash()
				h.send(resolved(failure))
				time.Sleep(time.Minute)
				assert.Equal(t, []string{"a:1", "a:2"}, keys(h.hook.accepted()))
				assert.Equal(t, console.Folded, h.delivery("a:4").State)
			})
		})
	}
}

func TestAlertmanagerHoldsBothSidesOfAnIncidentAndThenNeither(t *testing.T) {
	run(t, "format: alertmanager", func(t *testing.T, h *harness) {
		active := func() (names []string) {
			for _, labels := range activeInAlertmanager(t, h) {
				names = append(names, labels["alertname"]+" "+labels["severity"]+" "+labels["team"])
			}
			slices.Sort(names)
			return names
		}
		logged, failure := joined("a", 2)
		h.send(logged, failure)
		h.crash()
		time.Sleep(10 * time.Minute)
		assert.Equal(t, []string{"game_job_failure error ", "job_failed error economy"}, active())

		whole := severe(version(logged, 3), alert.Critical)
		whole.Labels = map[string]string{"service.name": "arena", "team": "economy"}
		h.send(whole)
		assert.Equal(t, []string{"game_job_failure critical economy", "job_failed error economy"}, active())
		h.send(resolved(whole))
		assert.Empty(t, active())
	})
}

// activeInAlertmanager returns the labels of the alerts that it would hold as firing now.
func activeInAlertmanager(t *testing.T, h *harness) (active []map[string]string) {
	type posted struct {
		Labels map[string]string
		EndsAt time.Time
	}
	latest := map[string]posted{}
	for _, got := range h.hook.accepted() {
		for _, p := range decode[[]posted](t, got) {
			latest[fmt.Sprint(p.Labels)] = p
		}
	}
	for _, p := range latest {
		if p.EndsAt.After(time.Now()) {
			active = append(active, p.Labels)
		}
	}
	return active
}

func TestAWaitingChatMessageGivesWayOnlyToTheSameCause(t *testing.T) {
	run(t, "format: slack", func(t *testing.T, h *harness) {
		h.hook.first(retryAfter("30"))
		a := firing("a")
		h.send(saying(a, "ledger 7 is corrupt"), saying(version(a, 2), "ledger 8 is corrupt"), saying(version(a, 3), "disk is full"))
		h.send(saying(resolved(version(a, 3)), "token has expired"))
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a:2", "a:3", "a:4"}, keys(h.hook.accepted()))
	})
}

func TestAChatIsToldThatACauseFiredThoughItHasHeardOfAnother(t *testing.T) {
	for cause, heading := range map[string]string{"ledger is corrupt": "✅ Resolved", "disk is full": "✅ Fired and resolved"} {
		run(t, "format: slack", func(t *testing.T, h *harness) {
			h.send(saying(firing("a"), "ledger is corrupt"))
			later := saying(version(firing("a"), 2), cause)
			h.send(later, resolved(later))
			time.Sleep(time.Minute)
			accepted := h.hook.accepted()
			require.Equal(t, []string{"a:1", "a:3"}, keys(accepted))
			assert.Contains(t, string(accepted[1].Body), heading)
		})
	}
}

func TestPagerDutyIsPagedAgainForAnotherCauseOrAHigherSeverity(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		a := saying(firing("a"), "ledger 7 is corrupt")
		escalated := severe(version(a, 5), alert.Critical)
		for i, next := range []alert.Alert{
			a, saying(version(a, 2), "ledger 8 is corrupt"), saying(version(a, 3), "disk is full"), version(a, 4), escalated,
		} {
			h.send(next)
			h.crash()
			paged, _ := pages(t, h)
			assert.Equal(t, []int{1, 1, 2, 2, 3}[i], paged)
		}
		h.hook.first(answer{}, unavailable)
		h.send(resolved(escalated))
		h.crash()
		time.Sleep(time.Minute)
		_, open := pages(t, h)
		assert.Empty(t, open)
		assert.Equal(t, console.Delivered, h.delivery("a:6").State)
	})
}

func TestTheListAfterASilenceIsNotForPagers(t *testing.T) {
	for yaml, want := range map[string]int{"format: slack\ndigest: {after: 0}": 1, pagerDuty: 0, "format: alertmanager": 0} {
		run(t, yaml, func(t *testing.T, h *harness) {
			h.send(alert.Alert{Type: alert.TypeSilenceEnded, Status: alert.Firing, Severity: alert.Info, IncidentKey: "list", Version: 1})
			require.Len(t, h.hook.requests(), want)
			assert.Equal(t, want, h.list(console.Query{Key: "list:1", State: console.Delivered}).Total)
		})
	}
}
