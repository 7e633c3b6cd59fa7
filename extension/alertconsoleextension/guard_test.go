package alertconsoleextension

import (
	"net/http"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/basicauthextension"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

const credentials = "Basic b25jYWxsOnNlc2FtZQ==" // oncall:sesame

func newRigWithAuth(t *testing.T, sources ...any) *harness {
	factory, host := basicauthextension.NewFactory(), storetest.NewHost()
	auth, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()),
		&basicauthextension.Config{Htpasswd: &basicauthextension.HtpasswdSettings{Inline: "oncall:sesame"}})
	require.NoError(t, err)
	require.NoError(t, auth.Start(t.Context(), host))
	host.Extensions[component.MustNewID("basicauth")] = auth
	return readyHarness(t, host, `{endpoint: "0.0.0.0:8470", auth: {authenticator: basicauth}, allowed_hosts: [Ops.example.invalid]}`, sources...)
}

func TestOnlyKnownHostNamesAreAnswered(t *testing.T) {
	local, open := newHarness(t), newRigWithAuth(t)
	for host, want := range map[string]struct{ local, open bool }{
		"localhost:8470":            {true, true},
		"LOCALHOST.":                {true, true},
		"[::1]:9000":                {true, true},
		"192.0.2.7:8470":            {false, true},
		"ops.example.invalid":       {false, true},
		"other.example.invalid":     {},
		"localhost.example.invalid": {},
		"":                          {},
	} {
		for r, allowed := range map[*harness]bool{local: want.local, open: want.open} {
			status := map[bool]int{true: http.StatusOK, false: http.StatusForbidden}[allowed]
			for _, request := range []string{"GET /", "GET status", "GET /healthz"} {
				assert.Equal(t, status, r.send(request, "", "Host", host, "Authorization", credentials).Code, "%s at %q", request, host)
			}
		}
	}
}

func TestOtherSitesCannotAct(t *testing.T) {
	poller := &fakePoller{name: "log_poll"}
	r := newHarness(t, poller)
	poll := func(headers ...string) int {
		return r.send("POST pollers/poll", `{"name": "log_poll"}`, headers...).Code
	}
	assert.Equal(t, http.StatusForbidden, poll("Sec-Fetch-Site", "cross-site"))
	assert.Equal(t, http.StatusForbidden, poll("Sec-Fetch-Site", "same-site"))
	assert.Equal(t, http.StatusForbidden, poll("Origin", "http://localhost:3000"))
	assert.Equal(t, http.StatusForbidden, poll("Origin", "null"))
	assert.Equal(t, http.StatusMethodNotAllowed, r.send("GET pollers/poll?name=log_poll", "").Code)
	assert.Zero(t, poller.asked)

	assert.Equal(t, http.StatusOK, poll("Origin", "http://localhost:8470"))
	assert.Equal(t, http.StatusOK, poll())
	assert.Equal(t, 2, poller.asked)
}

func TestAuthGuardsAllButHealthAndNamesWhoActed(t *testing.T) {
	r := newRigWithAuth(t, &fakePoller{name: "log_poll"})
	for _, request := range []string{"GET /", "GET /main.js", "GET status", "POST test", "GET /healthz/../api/v1/status"} {
		response := r.send(request, "", "Authorization", "Basic b25jYWxsOndyb25n")
		assert.Equal(t, http.StatusUnauthorized, response.Code, request)
		assert.Contains(t, response.Header().Get("WWW-Authenticate"), "Basic")
	}
	assert.Equal(t, http.StatusOK, r.send("GET /healthz", "").Code)

	r.send("POST pollers/poll", `{"name": "log_poll"}`, "Authorization", credentials)
	assert.Contains(t, r.send("GET actions", "", "Authorization", credentials).Body.String(), `"by":"oncall"`)
}

func TestEveryAnswerForbidsOutsideContentAndFraming(t *testing.T) {
	r := newHarness(t)
	for _, request := range []string{"GET /", "GET /icon.svg", "GET status", "GET /missing"} {
		header := r.send(request, "").Header()
		assert.Regexp(t, `^default-src 'none'; script-src 'self';.*frame-ancestors 'none'`, header.Get("Content-Security-Policy"), request)
		assert.Equal(t, "nosniff", header.Get("X-Content-Type-Options"), request)
	}
}
