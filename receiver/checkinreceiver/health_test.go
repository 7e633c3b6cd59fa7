package checkinreceiver

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/plumbing/health"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func TestHealthRecoversThoughNoCheckInFollowsARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factory, host := NewFactory(), storetest.NewHost()
		r, err := newReceiver(receivertest.NewNopSettings(factory.Type()), factory.CreateDefaultConfig().(*Config), consumertest.NewErr(errors.New("disk full")))
		require.NoError(t, err)
		r.health = health.NewReporter(host, zap.NewNop())
		for range 2 {
			require.Error(t, r.consume(t.Context(), plog.NewLogs()))
			time.Sleep(failureLife - time.Second)
			assert.Equal(t, componentstatus.StatusRecoverableError, host.Status().Status())
		}
		time.Sleep(2 * time.Second)
		assert.Equal(t, componentstatus.StatusOK, host.Status().Status())
	})
}
