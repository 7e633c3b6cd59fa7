package alertconsoleextension

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

const pingKey = "quietword"

// monitor counts pings. With no status to answer, it cannot be reached.
type monitor struct{ pings, status atomic.Int64 }

func (m *monitor) RoundTrip(*http.Request) (*http.Response, error) {
	m.pings.Add(1)
	if m.status.Load() == 0 {
		return nil, errors.New("connection refused")
	}
	return &http.Response{StatusCode: int(m.status.Load()), Body: http.NoBody}, nil
}

func (m *monitor) pingsIn(d time.Duration) int {
	time.Sleep(d)
	synctest.Wait()
	return int(m.pings.Swap(0))
}

func newWatchedHarness(t *testing.T) (*harness, *monitor) {
	r, m := prepareHarness(t, storetest.NewHost(), "watchdog: {url: https://monitor.example.invalid/"+pingKey+"}"), &monitor{}
	m.status.Store(http.StatusOK)
	r.watchdog.client.Transport = m
	require.Zero(t, m.pingsIn(time.Hour), "before the pipelines run")
	require.NoError(t, r.Ready())
	require.Zero(t, m.pingsIn(9*time.Second), "before the first polls can have failed")
	require.Equal(t, 1, m.pingsIn(time.Second))
	return r, m
}

func TestTheWatchdogPingsOnlyWhileAllIsHealthy(t *testing.T) {
	for problem, set := range map[string]func(*harness, error){
		"withheld: webhook is failing":       func(r *harness, err error) { r.setHealth("webhook", err) },
		"withheld: write to storage: broken": (*harness).Fail,
	} {
		synctest.Test(t, func(t *testing.T) {
			r, m := newWatchedHarness(t)
			assert.Equal(t, 10, m.pingsIn(10*time.Minute))

			set(r, errors.New("broken"))
			assert.Zero(t, m.pingsIn(10*time.Minute))
			assert.Equal(t, problem, ask[consoleapi.Status](r, "GET status", "").Watchdog.Problem)

			set(r, nil)
			assert.Equal(t, 1, m.pingsIn(10*time.Second))
			assert.Empty(t, ask[consoleapi.Status](r, "GET status", "").Problems)

			require.NoError(t, r.NotReady())
			assert.Zero(t, m.pingsIn(time.Hour))
		})
	}
}

func TestAFailedPingIsShownWithoutItsAddressAndTriedAgainSoon(t *testing.T) {
	for status, problem := range map[int64]string{0: "reach the monitor: connection refused", 404: "the monitor answered 404"} {
		synctest.Test(t, func(t *testing.T) {
			r, m := newWatchedHarness(t)
			m.status.Store(status)
			assert.Equal(t, 7, m.pingsIn(2*time.Minute))
			shown := ask[consoleapi.Status](r, "GET status", "")
			assert.Equal(t, problem, shown.Watchdog.Problem)
			assert.Equal(t, []string{"the watchdog is not pinging"}, shown.Problems)
			assert.Equal(t, http.StatusOK, r.send("GET /healthz", "").Code, "the monitor's failure is not this collector's")
		})
	}
}

type answerFunc func(*http.Request) (*http.Response, error)

func (f answerFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAnAnswerThatOnlyLooksGoodOrEchoesTheAddressIsAFailedPing(t *testing.T) {
	for problem, answer := range map[string]answerFunc{
		"the monitor answered OK (not found)": func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("OK (not found)"))}, nil
		},
		"failed to parse Location header": func(r *http.Request) (*http.Response, error) {
			header := http.Header{"Location": {"https://bad host" + r.URL.Path}}
			return &http.Response{StatusCode: http.StatusFound, Header: header, Body: http.NoBody}, nil
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := prepareHarness(t, storetest.NewHost(), "watchdog: {url: https://monitor.example.invalid/"+pingKey+"}")
			r.watchdog.client.Transport = answer
			require.NoError(t, r.Ready())
			time.Sleep(15 * time.Second)
			shown := ask[consoleapi.Status](r, "GET status", "").Watchdog.Problem
			assert.Contains(t, shown, problem)
			assert.NotContains(t, shown, pingKey)
		})
	}
}
