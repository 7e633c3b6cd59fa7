package health_test

import (
	"errors"
	"testing"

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
	assert.EqualError(t, host.Status().Err(), "destination: 503\nstorage: full")

	reporter.Set("storage", nil)
	assert.Equal(t, componentstatus.StatusRecoverableError, host.Status().Status())
	reporter.Set("destination", nil)
	assert.Equal(t, componentstatus.StatusOK, host.Status().Status())
	assert.Equal(t, 4, logs.Len())
}
