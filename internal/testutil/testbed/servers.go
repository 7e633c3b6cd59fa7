package testbed

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
)

// FreeAddress is [sample.FreeAddress].
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := sample.FreeAddress()
	require.NoError(t, err)
	return address
}

// Serve runs a handler until the test ends, and returns its URL.
func Serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// Webhook is a running [sample.Webhook].
type Webhook struct {
	sample.Webhook
	URL string

	t testing.TB
}

// StartWebhook starts a webhook that accepts everything.
func StartWebhook(t testing.TB) *Webhook {
	hook := &Webhook{t: t}
	hook.URL = Serve(t, hook)
	return hook
}

// WaitForAlerts waits until at least n alerts have been accepted, and returns them all.
func (h *Webhook) WaitForAlerts(n int) []alert.Alert {
	h.t.Helper()
	Eventually(h.t, "the webhook has "+strconv.Itoa(n)+" alerts", func() bool { return len(h.Alerts()) >= n })
	return h.Alerts()
}

// WaitFor waits for the first accepted alert of a type and status.
func (h *Webhook) WaitFor(alertType string, status alert.Status) (found alert.Alert) {
	h.t.Helper()
	Eventually(h.t, "the webhook has "+alertType+" "+string(status), func() bool {
		for _, found = range h.Alerts() {
			if found.Type == alertType && found.Status == status {
				return true
			}
		}
		return false
	})
	return found
}

// AssertOneKeyPerJob checks every request of a type, whether accepted, refused or repeated.
func (h *Webhook) AssertOneKeyPerJob(alertType string, jobs int, count int64) {
	h.t.Helper()
	keys := map[string]string{}
	for _, r := range h.Requests() {
		if job := r.Alert.Job; r.Alert.Type == alertType {
			if keys[job] == "" {
				keys[job] = r.Key()
			}
			assert.Equal(h.t, keys[job], r.Key(), job)
			assert.Equal(h.t, count, r.Alert.Count, job)
		}
	}
	assert.Len(h.t, keys, jobs)
}

// Post sends a request, expects 200 and returns the answer.
func Post(t testing.TB, url, contentType string, body []byte) string {
	t.Helper()
	response, err := http.Post(url, contentType, bytes.NewReader(body))
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", answer)
	return string(answer)
}

// EncodeLogs returns the body of an OTLP request, for [PostLogs].
func EncodeLogs(t testing.TB, logs plog.Logs) []byte {
	t.Helper()
	body, err := plogotlp.NewExportRequestFromLogs(logs).MarshalProto()
	require.NoError(t, err)
	return body
}

// PostLogs sends encoded records to an OTLP HTTP address, and returns once they are acknowledged.
func PostLogs(t testing.TB, address string, body []byte) {
	t.Helper()
	Post(t, "http://"+address+"/v1/logs", "application/x-protobuf", body)
}

// SendLogs is [EncodeLogs] and [PostLogs].
func SendLogs(t testing.TB, address string, logs plog.Logs) {
	t.Helper()
	PostLogs(t, address, EncodeLogs(t, logs))
}
