package alertconsoleextension

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func parseConfig(t *testing.T, yaml string) (*Config, error) {
	t.Helper()
	config := defaultConfig().(*Config)
	return config, configtest.Load(config, yaml)
}

func newStorageHost() component.Host { return storetest.NewHost() }

// harness is a console without a socket, so that it can run in a synctest bubble.
type harness struct {
	*alertConsole
	*storetest.Host
	t *testing.T
}

// prepareHarness returns a console that has started, in a collector whose pipelines have not.
func prepareHarness(t *testing.T, host *storetest.Host, yaml string) *harness {
	t.Helper()
	config, err := parseConfig(t, yaml)
	require.NoError(t, err)
	settings := extensiontest.NewNopSettings(NewFactory().Type())
	settings.ID = component.NewID(NewFactory().Type())
	r := &harness{newConsole(settings, config), host, t}
	require.NoError(t, r.prepare(t.Context(), r))
	t.Cleanup(func() {
		host.Fail(nil)
		require.NoError(t, r.Shutdown(context.Background()))
	})
	return r
}

func newHarness(t *testing.T, sources ...any) *harness {
	t.Helper()
	return readyHarness(t, storetest.NewHost(), "{}", sources...)
}

func readyHarness(t *testing.T, host *storetest.Host, yaml string, sources ...any) *harness {
	t.Helper()
	r := prepareHarness(t, host, yaml)
	for _, source := range sources {
		r.Attach(source)
	}
	require.NoError(t, r.Ready())
	return r
}

// Report hands the console its own status, as the collector does.
func (r *harness) Report(event *componentstatus.Event) {
	r.Changed(componentstatus.NewInstanceID(r.settings.ID, component.KindExtension), event)
}

func (r *harness) setHealth(name string, err error) {
	event := componentstatus.NewEvent(componentstatus.StatusOK)
	if err != nil {
		event = componentstatus.NewRecoverableErrorEvent(err)
	}
	r.Changed(componentstatus.NewInstanceID(component.MustNewID(name), component.KindExporter), event)
}

// send makes a request such as "GET /healthz". Headers are names and values in turn.
func (r *harness) send(request, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	if !strings.HasPrefix(path, "/") {
		path = consoleapi.Prefix + path
	}
	req := httptest.NewRequest(method, "http://localhost:8470"+path, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
		if pair[0] == "Host" {
			req.Host = pair[1]
		}
	}
	response := httptest.NewRecorder()
	r.server.Handler.ServeHTTP(response, req)
	return response
}

func ask[T any](r *harness, request, body string) (reply T) {
	r.t.Helper()
	response := r.send(request, body)
	require.Equal(r.t, http.StatusOK, response.Code, response.Body.String())
	require.NoError(r.t, json.Unmarshal(response.Body.Bytes(), &reply))
	return reply
}

func (r *harness) refuses(request, body string, status int, message string) {
	r.t.Helper()
	response := r.send(request, body)
	var refused consoleapi.Error
	require.NoError(r.t, json.Unmarshal(response.Body.Bytes(), &refused))
	require.Equal(r.t, status, response.Code, "%s %s: %s", request, body, response.Body)
	require.Contains(r.t, refused.Message, message)
}

// recorded returns the actions, the oldest first.
func (r *harness) recorded() (actions []string) {
	for _, action := range slices.Backward(ask[console.List[consoleapi.Action]](r, "GET actions", "").Items) {
		actions = append(actions, action.Action+" "+action.Detail)
	}
	return actions
}

func selectItems[T any](items []T, query console.Query, selects func(T) bool) console.List[T] {
	items = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !selects(item) })
	return console.List[T]{Total: len(items), Items: items[min(len(items), query.Skip):min(len(items), query.Limit)]}
}

type fakeIncidents []console.Incident

func (fakeIncidents) ID() component.ID { return component.MustNewID("incident") }

func (f fakeIncidents) Incidents(q console.Query) console.List[console.Incident] {
	return selectItems(f, q, func(i console.Incident) bool {
		return q.SelectsIncident(i.Status, i.IncidentKey, i.Summary) && q.Matches(func() alert.Alert { return i.Alert }) && (!q.Held || i.Hold != nil)
	})
}

func (f fakeIncidents) VisitHeld(visit func(console.Held)) {
	for _, i := range f {
		if i.Hold != nil {
			visit(console.HeldOf(i.IncidentKey, i.Status, hold.Hold{Reason: i.Hold.Reason, Detail: i.Hold.Detail}, &i.Alert))
		}
	}
}

type fakeJobs []console.Job

func (f fakeJobs) Jobs(q console.Query) console.List[console.Job] {
	return selectItems(f, q, func(j console.Job) bool {
		return q.Selects(j.State, j.Name) && q.Matches(func() alert.Alert { return alert.Alert{Job: j.Name, Game: j.Game} })
	})
}

func (f fakeJobs) PauseJob(_ context.Context, game, name string, paused bool) error {
	i := slices.IndexFunc(f, func(j console.Job) bool { return j.Game == game && j.Name == name })
	if i < 0 {
		return console.ErrNotFound
	}
	f[i].State = map[bool]string{true: console.JobPaused, false: console.JobOK}[paused]
	return nil
}

type fakePoller struct {
	name  string
	asked int
}

func (f *fakePoller) Poller() console.Poller { return console.Poller{Name: f.name} }
func (f *fakePoller) PollNow()               { f.asked++ }

type fakeOutbox struct {
	destination console.Destination
	items       []console.Delivery
	err         error
}

func newOutbox(name string, items ...console.Delivery) *fakeOutbox {
	for i := range items {
		items[i].Destination = name
	}
	return &fakeOutbox{destination: console.Destination{Name: name}, items: items}
}

func (f *fakeOutbox) Destination() console.Destination { return f.destination }

func (f *fakeOutbox) Deliveries(_ context.Context, q console.Query) (console.List[console.Delivery], error) {
	return selectItems(f.items, q, func(d console.Delivery) bool {
		return q.Selects(d.State, d.Key) && (q.Key == "" || q.Key == d.Key) && (q.Incident == "" || q.Incident == d.Alert.IncidentKey)
	}), f.err
}

func (f *fakeOutbox) Replay(_ context.Context, keys []string) (int, error) {
	return f.move(keys, console.Pending)
}

func (f *fakeOutbox) Discard(_ context.Context, keys []string) (int, error) {
	return f.move(keys, console.Discarded)
}

func (f *fakeOutbox) move(keys []string, state string) (n int, err error) {
	for i, d := range f.items {
		if f.err == nil && d.State == console.Failed && (keys == nil || slices.Contains(keys, d.Key)) {
			f.items[i].State = state
			n++
		}
	}
	return n, f.err
}

func (*fakeOutbox) Refusal(context.Context, alert.Alert) string { return "" }

func (f *fakeOutbox) Offer(ctx context.Context, a alert.Alert) error { return f.Test(ctx, a) }

func (f *fakeOutbox) Test(_ context.Context, a alert.Alert) error {
	if f.err == nil {
		f.items = append(f.items, console.Delivery{Key: a.IdempotencyKey(), State: console.Pending, Alert: a})
	}
	return f.err
}

func (f *fakeOutbox) states() (states []string) {
	for _, d := range f.items {
		states = append(states, d.State)
	}
	return states
}
