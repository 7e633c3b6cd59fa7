package health_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func TestFailsUntilEverySubjectHasRecoveredAndLogsEachChangeOnce(t *testing.T) {
	host := storetest.NewHost()
	core, logs := observer.New(zap.InfoLevel)
	reporter := health.NewReporter(host, zap.New(core))

	reporter.Set("storage", nil)
	reporter.Set("storage", errors.New("full"))
	reporter.Set("storage", errors.New("still full"))
	reporter.Set("destination", errors.New("503"))
	assert.EqualError(t, host.Status().Err(), "destination: 503\nstorage: still full")

	reporter.Set("storage", nil)
	assert.Equal(t, componentstatus.StatusRecoverableError, host.Status().Status())
	reporter.Set("destination", nil)
	assert.Equal(t, componentstatus.StatusOK, host.Status().Status())
	assert.Equal(t, 4, logs.Len())
}

func TestAFailureShowsItsNewestErrorAndKeepsItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := storetest.NewHost()
		core, logs := observer.New(zap.InfoLevel)
		reporter, began := health.NewReporter(host, zap.New(core)), time.Now()
		reporter.Set("poll", errors.New("timeout"))
		for range 3 {
			time.Sleep(time.Minute)
			reporter.Set("poll", errors.New("401"))
		}
		assert.EqualError(t, host.Status().Err(), "poll: 401")
		assert.Equal(t, began, host.Status().Timestamp())
		assert.Equal(t, 2, logs.Len())
	})
}
