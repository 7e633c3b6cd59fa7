package logpollreceiver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/receiver/logpollreceiver/internal/metadata"
)

const endpoint = "endpoint: https://api.example.invalid/errors\n"

func loadConfig(text string) (*Config, error) {
	config := defaultConfig()
	return config, configtest.Load(config, text)
}

func newStorageHost() component.Host { return storetest.NewHost() }

// harness is a receiver between a handler and a sink. It has no sockets, so it runs on a fake clock.
type harness struct {
	component.StartFunc
	component.ShutdownFunc

	t        *testing.T
	host     *storetest.Host
	settings receiver.Settings
	receiver *pollReceiver
	idLimit  int // if it is not maxSeen

	mu       sync.Mutex
	api      http.HandlerFunc
	refuse   func(record.Record) error
	requests []request
	batches  []int
	rows     []record.Record
	checkIns []checkin.CheckIn
}

type request struct {
	*http.Request
	at time.Time
}

func bubble(t *testing.T, test func(*harness)) {
	synctest.Test(t, func(t *testing.T) {
		settings := receivertest.NewNopSettings(metadata.Type)
		settings.ID = component.MustNewIDWithName("log_poll", "eu")
		r := &harness{t: t, host: storetest.NewHost(), settings: settings}
		defer r.stop()
		test(r)
	})
}

// start returns when the receiver has nothing more to do at this instant.
func (r *harness) start(text string) {
	r.t.Helper()
	config, err := loadConfig(text + "\nauth: {authenticator: harness}")
	require.NoError(r.t, err)
	r.host.Extensions[component.MustNewID("harness")] = r
	r.receiver, err = newReceiver(r.settings, config, r)
	require.NoError(r.t, err)
	if r.idLimit > 0 {
		r.receiver.state.seen = seen.NewSet(r.idLimit)
	}
	require.NoError(r.t, r.receiver.Start(r.t.Context(), r.host))
	synctest.Wait()
}

func (r *harness) stop() {
	if r.receiver != nil {
		_ = r.receiver.Shutdown(context.Background()) // A test may have broken the storage.
	}
}

// crash starts again on what was stored up to now.
func (r *harness) crash(text string) {
	r.t.Helper()
	after := r.host.Crash()
	r.stop()
	r.host = after
	r.start(text)
}

func (r *harness) wait(d time.Duration) {
	// Taking the lock orders what the test has read before what the receiver does meanwhile.
	r.mu.Lock()
	timer := time.After(d)
	r.mu.Unlock()
	<-timer
	synctest.Wait()
}

func (r *harness) serve(api http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.api = api
}

func (r *harness) refuseWith(refuse func(record.Record) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuse = refuse
}

// RoundTripper makes the harness an authenticator, which is the collector's way into a client's transport.
func (r *harness) RoundTripper(http.RoundTripper) (http.RoundTripper, error) { return r, nil }

// brokenStream is the header with which a handler has the connection break after its body.
const brokenStream = "X-Test-Broken"

func (r *harness) RoundTrip(req *http.Request) (*http.Response, error) {
	r.mu.Lock()
	r.requests = append(r.requests, request{req, time.Now()})
	api := r.api
	r.mu.Unlock()
	recorder := httptest.NewRecorder()
	api(recorder, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	response := recorder.Result()
	response.Request = req
	if response.Header.Get(brokenStream) != "" {
		response.Body = io.NopCloser(io.MultiReader(response.Body, brokenReader{}))
	}
	return response, nil
}

type brokenReader struct{}

func (brokenReader) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

func (*harness) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (r *harness) ConsumeLogs(_ context.Context, logs plog.Logs) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	assert.Equal(r.t, metadata.ScopeName, logs.ResourceLogs().At(0).ScopeLogs().At(0).Scope().Name())
	records := slices.Collect(record.All(logs))
	if r.refuse != nil {
		if err := r.refuse(records[0]); err != nil {
			return err
		}
	}
	if checkin.Is(records[0]) {
		in, err := checkin.FromRecord(records[0], time.Time{})
		r.checkIns = append(r.checkIns, in)
		return err
	}
	r.rows, r.batches = append(r.rows, records...), append(r.batches, len(records))
	return nil
}

func (r *harness) messages() (messages []string) {
	for _, row := range r.rows {
		messages = append(messages, row.Message())
	}
	return messages
}

func (r *harness) statuses() (statuses []checkin.Status) {
	for _, in := range r.checkIns {
		statuses = append(statuses, in.Status)
	}
	return statuses
}

func (r *harness) cursor() time.Time { return r.receiver.Poller().Cursor.UTC() }

func (r *harness) lastPoll() console.Poll {
	r.t.Helper()
	polls := r.receiver.Poller().Polls
	require.NotEmpty(r.t, polls)
	return polls[len(polls)-1]
}

func (r *harness) requireSuccess() {
	r.t.Helper()
	require.Empty(r.t, r.lastPoll().Error)
}

// requireOnce checks that the sink has these rows and no others, each under an event id of its own.
func (r *harness) requireOnce(rows []sample.Row) {
	r.t.Helper()
	var want []string
	for _, row := range rows {
		want = append(want, row.Message)
	}
	require.Equal(r.t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(r.messages())))
	uids := map[string]bool{}
	for _, row := range r.rows {
		uids[row.Text(record.UID)] = true
	}
	require.Len(r.t, uids, len(rows))
}

func ago(d time.Duration) time.Time { return time.Now().Add(-d).UTC() }

// row has its id as its message.
func row(id string, at time.Time) sample.Row {
	return sample.Row{ID: id, OccurredAt: at, Game: "arena-eu", Job: "settle", ErrorClass: "Timeout", Message: id}
}

func series(prefix string, n int, first time.Time, step time.Duration) []sample.Row {
	rows := make([]sample.Row, n)
	for i := range rows {
		rows[i] = row(fmt.Sprint(prefix, i), first.Add(time.Duration(i)*step))
	}
	return rows
}

type object = map[string]any

func send(w http.ResponseWriter, reply any) { _ = json.NewEncoder(w).Encode(reply) }

func text(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}
