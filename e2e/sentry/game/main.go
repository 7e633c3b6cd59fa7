// Game reports the fault that its argument names through Sentry's SDK for Go, to SENTRY_DSN.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/getsentry/sentry-go"
)

func settle(match int) {
	cause := errors.New("ledger is locked")
	sentry.CaptureException(fmt.Errorf("match %d of Zaphod77 was not settled: %w", match, cause))
}

func refund(match int) {
	cause := errors.New("ledger is locked")
	sentry.CaptureException(fmt.Errorf("match %d of Zaphod77 was not settled: %w", match, cause))
}

func main() {
	if err := sentry.Init(sentry.ClientOptions{Release: "2026.10.18-4", Environment: "production", ServerName: "node-7"}); err != nil {
		log.Fatal(err)
	}
	defer sentry.Flush(time.Minute)
	defer sentry.Recover()
	sentry.ConfigureScope(func(scope *sentry.Scope) {
		scope.SetUser(sentry.User{ID: "kqzv-player", Name: "Zaphod77", Email: "kqzv@example.invalid", IPAddress: "203.0.113.9"})
		scope.AddBreadcrumb(&sentry.Breadcrumb{Message: "kqzv-breadcrumb"}, 10)
	})
	switch os.Args[1] {
	case "error":
		sentry.CurrentHub().Scope().SetTags(map[string]string{"game": "arena-us", "job": "settlement"})
		settle(17)
	case "twice":
		settle(17)
		settle(9001)
		refund(17)
	case "crash":
		var scores map[string]int
		scores[os.Args[0]]++ //nolint:staticcheck // This is the crash.
	case "log":
		logger := sentry.NewLogger(context.Background())
		logger.Info().Emit("match started")
		logger.Error().Emitf("shop %d is closed to Zaphod77", 4)
	case "failed run":
		monitor := &sentry.MonitorConfig{Schedule: sentry.IntervalSchedule(1, sentry.MonitorScheduleUnitMonth)}
		sentry.CaptureException(sentry.WithMonitor("payout", monitor, func() error {
			time.Sleep(time.Second)
			return errors.New("ledger is locked")
		}))
	case "last run":
		monitor := &sentry.MonitorConfig{Schedule: sentry.CrontabSchedule("* * * * * *"), CheckInMargin: 1, Timezone: "Europe/Berlin"}
		_ = sentry.WithMonitor("backup", monitor, func() error { return nil })
	}
}
