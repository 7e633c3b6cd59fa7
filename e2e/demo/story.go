package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
)

const (
	failingJob = "match-settlement"
	absentJob  = "leaderboard-rebuild"
	laterJob   = "store-payout"
	server     = "arena-server"

	failures   = 7
	retryAfter = 2 * time.Second
)

func runStory(ctx context.Context, s *stage) error {
	for i, scene := range []struct {
		title string
		play  func(context.Context, *stage) error
	}{
		{"A job fails, and the webhook is rate limiting", rateLimit},
		{"A job never starts, so it logs nothing", missedStart},
		{"The collector is killed with an alert undelivered", crash},
		{"Rows that are read again count once", repeats},
		{"A game server crashes, and only its log file says so", serverCrash},
	} {
		fmt.Printf("\n%d. %s\n", i+1, scene.title)
		if err := scene.play(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func rateLimit(ctx context.Context, s *stage) error {
	s.fail(failingJob, "DatabaseTimeout", "connection to 10.4.0.17:5432 timed out after 5000 ms", failures)
	s.hook.SetAnswer(refuseOnce())
	if err := s.startCollector(); err != nil {
		return err
	}
	s.say("jobwatch", "started with %s; its console is at %s", s.config, s.consoleURL())
	refused, err := s.waitForRequest(ctx, failingJob, alert.Firing, http.StatusTooManyRequests)
	if err != nil {
		return err
	}
	accepted, err := s.waitForRequest(ctx, failingJob, alert.Firing, http.StatusOK)
	if err != nil {
		return err
	}
	waited := accepted.At.Sub(refused.At)
	if waited < retryAfter || accepted.Alert.Count != failures {
		return fmt.Errorf("after Retry-After: %v, the alert came in %v with count %d", retryAfter, waited, accepted.Alert.Count)
	}
	s.say("jobwatch", "was told to wait %v, waited %.1fs, and sent:\n\n%s", retryAfter, waited.Seconds(), accepted.Body)
	return nil
}

func refuseOnce() sample.Answer {
	refused := false
	return func(_ sample.Request, header http.Header) int {
		if refused {
			return http.StatusOK
		}
		refused = true
		header.Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
		return http.StatusTooManyRequests
	}
}

func missedStart(ctx context.Context, s *stage) error {
	if _, err := s.waitForRequest(ctx, absentJob, alert.Firing, http.StatusOK); err != nil {
		return err
	}
	s.say("game", "%s runs at last, and pings jobwatch", absentJob)
	go s.runJob(context.WithoutCancel(ctx), absentJob)
	_, err := s.waitForRequest(ctx, absentJob, alert.Resolved, http.StatusOK)
	return err
}

func crash(ctx context.Context, s *stage) error {
	s.hook.SetAnswer(func(sample.Request, http.Header) int { return http.StatusServiceUnavailable })
	s.fail(laterJob, "PaymentDeclined", "provider refused the payout for player@example.invalid", 1)
	refused, err := s.waitForRequest(ctx, laterJob, alert.Firing, http.StatusServiceUnavailable)
	if err != nil {
		return err
	}
	s.killCollector()
	s.say("jobwatch", "killed with SIGKILL")
	s.hook.SetAnswer(nil)
	if err := s.startCollector(); err != nil {
		return err
	}
	s.say("jobwatch", "started again on the same store")
	accepted, err := s.waitForRequest(ctx, laterJob, alert.Firing, http.StatusOK)
	if err == nil && accepted.Key() != refused.Key() {
		return fmt.Errorf("the alert's key changed from %s to %s", refused.Key(), accepted.Key())
	}
	return err
}

func repeats(ctx context.Context, s *stage) error {
	polls := len(s.api.Polls()) + 2
	if err := waitUntil(ctx, "the API is polled twice more", func() bool { return len(s.api.Polls()) >= polls }); err != nil {
		return err
	}
	accepted := slices.DeleteFunc(slices.Clone(s.hook.Requests()), func(r sample.Request) bool {
		return r.Alert.Job != failingJob || r.Status != http.StatusOK
	})
	s.say("game API", "served the %d failures of %s in %d polls, across the kill", failures, failingJob, polls)
	s.say("webhook", "accepted %d alert about them", len(accepted))
	if len(accepted) != 1 {
		return fmt.Errorf("%d failures should be one alert", failures)
	}
	return nil
}

const crashLines = `INFO match 8841 begins
Exception in thread "tick" java.lang.IllegalStateException: no spawn point on map harbor
	at arena.Match.spawn(Match.java:212)
	at arena.Server.tick(Server.java:87)`

func serverCrash(ctx context.Context, s *stage) error {
	if err := s.logLines(crashLines); err != nil {
		return err
	}
	s.say("game", "writes to server.log:\n\n%s\n", crashLines)
	told, err := s.waitForRequest(ctx, server, alert.Firing, http.StatusOK)
	if err == nil && (told.Alert.Count != 1 || !strings.Contains(told.Alert.LatestError, "Server.java:87")) {
		return fmt.Errorf("the crash and its trace should be one error, and the alert is %s", told.Body)
	}
	return err
}

func (s *stage) fail(job, class, message string, times int) {
	rows := make([]sample.Row, times)
	for i := range rows {
		rows[i] = sample.Row{
			ID: rand.Text(), OccurredAt: time.Now().Add(time.Duration(i-times) * time.Second).Truncate(time.Second),
			Game: "arena-eu", Job: job, ErrorClass: class, Message: message, Deployment: "2026.10.18-4",
		}
	}
	s.api.Add(rows...)
	s.say("game API", "has %d × %s for %s", times, class, job)
}

// waitForRequest waits until the webhook has given that answer to an alert about job, and says so.
func (s *stage) waitForRequest(ctx context.Context, job string, status alert.Status, answer int) (found sample.Request, err error) {
	err = waitUntil(ctx, fmt.Sprintf("the webhook answers %d to a %s alert about %s", answer, status, job), func() bool {
		for _, found = range s.hook.Requests() {
			if found.Alert.Job == job && found.Alert.Status == status && found.Status == answer {
				return true
			}
		}
		return false
	})
	if err == nil {
		s.say("webhook", "%d to %s %s: %s", answer, status, found.Key(), found.Alert.Summary)
	}
	return found, err
}
