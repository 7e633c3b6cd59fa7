package webhookexporter

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Whatever fails, and whenever the exporter is killed or an alert is replayed: each alert is accounted for, what
// stays open is told in the end, and once every incident has resolved, no destination is left with an open one.
func TestNoAlertIsLostAndNoIncidentLeftOpen(t *testing.T) {
	for seed := range uint64(24) {
		folding := []string{"", pagerDuty, "format: slack\n"}[seed%3]
		limits := []string{"max_attempts: {total: 3}\n", "max_attempts: {server_error: 2, network: 2}\nsending_queue: {queue_size: 5}\n"}[seed%2]
		limits += []string{"", "escalate_after: 30s\n"}[seed/6%2]
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			run(t, folding+limits+withFallback, func(t *testing.T, h *harness) {
				sent, open := playAtRandom(h, seed)
				mend := func() {
					h.hook.always(answer{})
					time.Sleep(time.Hour)
					h.replay()
					time.Sleep(time.Hour)
				}
				if seed >= 12 {
					h.silence()
					mend()
					for _, a := range open {
						assert.True(t, wasTold(h, a.IncidentKey), a.IncidentKey)
					}
				}
				for _, a := range open {
					h.send(resolved(a))
					sent = append(sent, resolved(a).IdempotencyKey())
				}
				mend()

				states := map[string]console.Delivery{}
				for _, d := range h.list(console.Query{}).Items {
					states[d.Key] = d
					require.NotContains(t, []string{console.Pending, console.Failed, console.Waiting}, d.State, d.Key)
				}
				accepted := keys(h.hook.accepted())
				for _, key := range sent {
					require.Contains(t, states, key)
					if states[key].State == console.Delivered {
						assert.Contains(t, accepted, key)
					}
				}
				last := map[string]alert.Status{}
				for _, key := range accepted {
					last[states[key].Alert.IncidentKey] = states[key].Alert.Status
				}
				for _, got := range h.fallback.accepted() {
					if got.Alert.Type != alert.TypeDestinationFailing {
						last["fallback's "+got.Alert.IncidentKey] = got.Alert.Status
					}
				}
				require.NotEmpty(t, last)
				for incident, status := range last {
					assert.Equal(t, alert.Resolved, status, incident)
				}
			})
		})
	}
}

// wasTold reports whether a failure of the incident has arrived, by itself or in a digest.
func wasTold(h *harness, incident string) bool {
	return slices.ContainsFunc(h.list(console.Query{Incident: incident}).Items, func(d console.Delivery) bool {
		inDigest := d.State == console.Folded && d.Into != incident && wasTold(h, d.Into)
		return !d.Alert.IsAcknowledgement() && (d.State == console.Delivered || inDigest)
	})
}

// playAtRandom returns the keys of the alerts that it sent, and the last firing of each open incident.
func playAtRandom(h *harness, seed uint64) (sent []string, open []alert.Alert) {
	random, luck := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
	answers := []answer{{}, {}, {}, unavailable, refused, retryAfter("2"), badRequest, {status: 404}}
	h.hook.latency = 300 * time.Millisecond
	h.hook.answerWith(func(request) answer { return answers[luck.IntN(len(answers))] })
	send := func(a alert.Alert) alert.Alert {
		h.send(a)
		sent = append(sent, a.IdempotencyKey())
		return a
	}

	for step := range 150 {
		severity := []alert.Severity{alert.Critical, alert.Error, alert.Error, alert.Warning}[random.IntN(4)]
		text := []string{"", "disk is full", word(step) + " is corrupt", "cannot save the player " + word(step)}[random.IntN(4)]
		switch action, i := random.IntN(14), random.IntN(len(open)+1); {
		case action < 3 || i == len(open):
			open = append(open, send(saying(severe(firing(fmt.Sprint("job-", step)), severity), text)))
		case action < 5:
			next := saying(severe(version(open[i], open[i].Version+1), severity), text)
			next.Repeats = open[i].Version * int64(random.IntN(2))
			open[i] = send(next)
		case action < 7:
			send(resolved(open[i]))
			open = append(open[:i], open[i+1:]...)
		case action == 7:
			h.silence(fmt.Sprint("*", random.IntN(10)), open[i].Job)
		case action == 8:
			h.crash()
		case action == 9:
			h.replay()
		case action < 12:
			open[i].Version = send(acknowledged(open[i], time.Duration(1+random.IntN(300))*time.Second)).Version
		default:
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Millisecond)
		}
	}
	return sent, open
}
