package webhookexporter

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

const pagerDuty = "format: pagerduty\nrouting_key: R0UT1NGK3Y0123456789abcdefABCDEF\n"

const byDeployment = "digest: {by: [deployment, severity]}\n"

type pagerEvent struct {
	Action  string `json:"event_action"`
	Key     string `json:"dedup_key"`
	Payload struct {
		Summary string      `json:"summary"`
		Details alert.Alert `json:"custom_details"`
	} `json:"payload"`
}

// pages returns how often PagerDuty would have paged, and the last trigger of each open alert.
func pages(t *testing.T, h *harness) (paged int, open map[string]pagerEvent) {
	open = map[string]pagerEvent{}
	for _, got := range h.hook.accepted() {
		var event pagerEvent
		require.NoError(t, json.Unmarshal(got.Body, &event))
		_, known := open[event.Key]
		if event.Action == "resolve" {
			require.True(t, known, "a resolve of %s, which is not open", event.Key)
			delete(open, event.Key)
			continue
		}
		open[event.Key] = event
		if !known {
			paged++
		}
	}
	return paged, open
}

func TestADeploymentThatBreaksFortyJobsIsFourPages(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		alerts := many(40)
		for i, a := range alerts {
			h.send(saying(a, fmt.Sprintf("[%s] starting\ndial tcp 10.0.0.%d:5432: connection refused", a.Job, i)))
			if paged, _ := pages(t, h); i < 4 {
				assert.Equal(t, i+1, paged, "none of the first four waits")
			}
			time.Sleep(7500 * time.Millisecond)
			if i%10 == 0 {
				h.crash()
			}
		}
		time.Sleep(5 * time.Minute)
		paged, open := pages(t, h)
		assert.Equal(t, 4, paged)
		assert.Len(t, h.hook.requests(), 3+4, "the digest, and its updates after 1, 3 and 7 minutes")
		key := h.delivery("job-39:1").Into
		digest := open[key].Payload
		assert.Equal(t, "40 jobs failed: dial tcp 10.0.0.3:5432: connection refused", digest.Summary)
		for _, a := range alerts[3:] {
			assert.Contains(t, digest.Details.LatestError, a.Job+" on arena-eu")
		}

		time.Sleep(time.Hour)
		for _, a := range alerts[:39] {
			h.send(resolved(a))
		}
		h.crash()
		time.Sleep(time.Hour)
		_, open = pages(t, h)
		assert.Len(t, open, 1)
		assert.Len(t, h.hook.requests(), 7+3, "good news is no trigger")
		h.send(resolved(alerts[39]))
		paged, open = pages(t, h)
		assert.Equal(t, 4, paged)
		assert.Empty(t, open)
	})
}

func TestOnlyAlertsThatAgreeInTheNamedFieldsWithinTheWindowFold(t *testing.T) {
	run(t, pagerDuty+byDeployment, func(t *testing.T, h *harness) {
		other := firing("other")
		other.Deployment = "2026.10.19-1"
		h.send(append(distinct(5), other, severe(firing("critical"), alert.Critical))...)
		time.Sleep(10 * time.Minute)
		h.send(firing("later"))
		for _, key := range []string{"other:1", "critical:1", "later:1"} {
			assert.Equal(t, console.Delivered, h.delivery(key).State, key)
		}
		assert.EqualValues(t, 2, h.metric("otelcol_webhook_deliveries", "state=folded"))
		digest := h.list(console.Query{Incident: h.delivery("job-4:1").Into}).Items[0].Alert
		assert.Equal(t, "2 more related alerts on deployment 2026.10.18-4, 5 in all", digest.Summary)
		assert.Equal(t, "job-3 on arena-eu\njob-4 on arena-eu", digest.LatestError)
	})
}

func TestAMemberThatEscalatesOutOfRelatedAlertsIsPagedOnItsOwn(t *testing.T) {
	run(t, pagerDuty+byDeployment, func(t *testing.T, h *harness) {
		h.send(many(5)...)
		escalated := version(severe(firing("job-4"), alert.Critical), 2)
		h.send(escalated, version(firing("job-3"), 2))
		assert.Equal(t, console.Delivered, h.delivery("job-4:2").State)
		assert.Equal(t, console.Folded, h.delivery("job-3:2").State)

		h.send(resolved(escalated), resolved(version(firing("job-3"), 2)))
		paged, open := pages(t, h)
		assert.Equal(t, 5, paged)
		assert.Len(t, open, 3)
	})
}

func TestWhichFormatsFold(t *testing.T) {
	for yaml, folded := range map[string]int{
		"":                        0,
		"format: alertmanager":    0,
		"digest: {enabled: true}": 17,
		"digest: {after: 5}":      15,
		"digest: {by: [job]}":     0,
		"format: slack":           17,
		"format: slack\ndigest: {enabled: false}": 0,
	} {
		run(t, yaml, func(t *testing.T, h *harness) {
			h.send(many(20)...)
			assert.Equal(t, folded, h.list(console.Query{State: console.Folded}).Total, yaml)
		})
	}
}

func TestADigestStillResolvesAfterDigestsAreTurnedOff(t *testing.T) {
	run(t, pagerDuty+"digest: {after: 0}", func(t *testing.T, h *harness) {
		h.send(firing("a"))
		h.configure(pagerDuty + "digest: {enabled: false}")
		h.crash()
		h.send(resolved(firing("a")))
		paged, open := pages(t, h)
		assert.Equal(t, 1, paged)
		assert.Empty(t, open)
	})
}

func TestAChatBacklogFoldsAndHidesNoCause(t *testing.T) {
	const slowChat = "format: slack\nrate_limit: [{requests: 6, per: 1m}]\nsending_queue: {num_consumers: 1}\ndigest: {by: [job]}"
	run(t, slowChat, func(t *testing.T, h *harness) {
		alerts := distinct(120)
		for i := range 20 {
			alerts[100+i].Severity = alert.Critical
		}
		for _, a := range alerts {
			h.send(a)
		}
		time.Sleep(10 * time.Minute)

		assert.Equal(t, "job-100:1", h.hook.requests()[6].Key())
		assert.Len(t, h.hook.requests(), 6+20+10+3, "84 causes take three digests")
		said := h.hook.text()
		assert.Contains(t, said, "more alerts in a backlog")
		for _, a := range alerts {
			require.Contains(t, said, a.LatestError)
			require.Contains(t, said, a.Job+" ")
		}
		for _, a := range alerts[100:] {
			assert.Equal(t, console.Delivered, h.delivery(a.IdempotencyKey()).State)
		}
	})
}

func TestAnIncidentThatEndsWhileWaitingIsOneChatMessage(t *testing.T) {
	run(t, "format: slack", func(t *testing.T, h *harness) {
		h.send(firing("heard"))
		time.Sleep(time.Second)
		h.hook.first(retryAfter("30"))
		h.send(firing("brief"))
		h.send(version(firing("brief"), 2), resolved(version(firing("brief"), 2)))
		h.send(version(firing("heard"), 2), resolved(version(firing("heard"), 2)))
		time.Sleep(time.Minute)

		accepted := h.hook.accepted()
		require.Equal(t, []string{"heard:1", "heard:3", "brief:3"}, keys(accepted))
		assert.Contains(t, string(accepted[2].Body), "Fired and resolved")
		assert.Contains(t, string(accepted[1].Body), "✅ Resolved")
		assert.Equal(t, "brief", h.delivery("brief:1").Into)
	})
}

func TestAPagerHearsOfEveryMemberBeforeTheirDigestResolves(t *testing.T) {
	run(t, pagerDuty, func(t *testing.T, h *harness) {
		for _, a := range many(40) {
			h.send(a)
		}
		for _, a := range many(40) {
			h.send(resolved(a))
		}
		requests := h.hook.requests()
		assert.Contains(t, string(requests[len(requests)-2].Body), "40 jobs failed")
		paged, open := pages(t, h)
		assert.Equal(t, 4, paged)
		assert.Empty(t, open)
	})
}

func TestADigestKnowsTheIncidentsThatWereSentSinglyBeforeIt(t *testing.T) {
	for _, players := range [][]string{{"Ann", "Ann", "Ann", "Ann"}, {"Ann", "Bob", "Cyd", "Dee"}} {
		run(t, pagerDuty, func(t *testing.T, h *harness) {
			for i, a := range many(len(players)) {
				h.send(saying(a, "could not save "+players[i]))
				h.crash()
			}
			assert.Equal(t, []string{"job-0", "job-1", "job-2"}, h.delivery("job-3:1").Singles)
		})
	}
}
