package alertconsoleextension

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestItServesBetweenStartAndShutdownAndHoldsItsPort(t *testing.T) {
	address, factory := testbed.FreeAddress(t), NewFactory()
	config, err := parseConfig(t, "endpoint: "+address)
	require.NoError(t, err)
	create := func() *alertConsole {
		created, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
		require.NoError(t, err)
		return created.(*alertConsole)
	}
	require.NoError(t, create().Shutdown(t.Context()), "without Start")

	c, rival := create(), create()
	require.NoError(t, c.Start(t.Context(), storetest.NewHost()))
	require.NoError(t, c.Ready())
	require.ErrorContains(t, rival.Start(t.Context(), storetest.NewHost()), "another collector")
	require.NoError(t, rival.Shutdown(t.Context()))

	client, err := consoleapi.NewClient(address, "")
	require.NoError(t, err)
	_, err = consoleapi.Get[consoleapi.Status](t.Context(), client, "status", nil)
	require.NoError(t, err)

	require.NoError(t, c.Shutdown(t.Context()))
	require.NoError(t, c.Shutdown(t.Context()))
	_, err = consoleapi.Get[consoleapi.Status](t.Context(), client, "status", nil)
	assert.ErrorContains(t, err, "is the collector running")
}

func TestTheStoreOpensOnFirstUseAndItsFailureStopsTheStart(t *testing.T) {
	host := storetest.NewHost()
	host.Fail(errors.New("not started yet"))
	late := prepareHarness(t, host, "{}")
	late.refuses("GET status", "", http.StatusServiceUnavailable, "starting")
	host.Fail(nil)
	require.NoError(t, late.Ready())

	broken := prepareHarness(t, storetest.NewHost(), "storage: file_storage")
	broken.Attach(fakeJobs{})
	assert.Empty(t, broken.Silences(time.Time{}, time.Now()))
	assert.ErrorContains(t, broken.Ready(), `"file_storage" is not a running storage extension`)
}

func TestStorageMayStopBeforeTheConsole(t *testing.T) {
	r := newHarness(t)
	r.silence(settleForAnHour)
	require.NoError(t, r.NotReady())
	r.Fail(errors.New("stopped"))
	assert.Len(t, r.allSilences(), 1, "the pipelines are still draining")
	assert.NoError(t, r.Shutdown(t.Context()))
}

func TestADetachedComponentIsNoLongerShown(t *testing.T) {
	r := prepareHarness(t, storetest.NewHost(), "{}")
	r.Extensions[r.settings.ID] = r.alertConsole
	r.Attach(fakeJobs{{Name: "stays"}})
	link := console.Find(r)
	link.Attach(fakeJobs{{Name: "leaves"}})
	require.NoError(t, r.Ready())
	assert.Equal(t, 2, ask[console.List[console.Job]](r, "GET jobs", "").Total)

	link.Detach()
	assert.Equal(t, []console.Job{{Name: "stays"}}, ask[console.List[console.Job]](r, "GET jobs", "").Items)
}

func TestHealthFollowsTheComponents(t *testing.T) {
	r := prepareHarness(t, storetest.NewHost(), "{}")
	expect := func(status int, body string) {
		t.Helper()
		response := r.send("GET /healthz", "")
		assert.Equal(t, status, response.Code)
		assert.JSONEq(t, body, response.Body.String())
	}
	expect(http.StatusServiceUnavailable, `{"status": "not ready"}`)
	require.NoError(t, r.Ready())
	expect(http.StatusOK, `{"status": "ok"}`)

	r.setHealth("webhook", errors.New("refused password=hunter2hunter2"))
	r.setHealth("log_poll", errors.New("timed out"))
	expect(http.StatusServiceUnavailable, `{"status": "failing", "failing": ["log_poll", "webhook"]}`)
	status := ask[consoleapi.Status](r, "GET status", "")
	assert.Equal(t, []string{"log_poll, webhook are failing"}, status.Problems)
	assert.Equal(t, "refused password=[redacted]", status.Failures[1].Error)

	r.setHealth("webhook", nil)
	r.setHealth("log_poll", nil)
	expect(http.StatusOK, `{"status": "ok"}`)
}
