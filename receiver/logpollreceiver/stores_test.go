package logpollreceiver

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// replyOf wraps stored rows as the preset's API does.
func replyOf(preset string, stored []string) string {
	switch preset {
	case "loki":
		return `{"data": {"result": [` + strings.Join(stored, ",") + `]}}`
	case "victorialogs":
		return strings.Join(stored, "\n")
	}
	var hits []string
	for i, source := range stored {
		hits = append(hits, fmt.Sprintf(`{"_index": "logs", "_id": "%d", "_source": %s}`, i, source))
	}
	return `{"hits": {"hits": [` + strings.Join(hits, ",") + `]}}`
}

// Each file has one error as a shipper stores it, and then lines of a lower level with the word "errors".
// Its name begins with the preset's.
func TestPresetsReadWhatShippersStoreWithNoFields(t *testing.T) {
	paths, err := filepath.Glob("testdata/stores/*.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			bubble(t, func(r *harness) {
				file, err := os.ReadFile(path)
				require.NoError(r.t, err)
				at := ago(time.Minute)
				stored := strings.Split(strings.ReplaceAll(strings.TrimSpace(string(file)), "TIME", fmt.Sprint(at.UnixNano())), "\n")
				preset, _, _ := strings.Cut(filepath.Base(path), "-")
				r.serve(text(http.StatusOK, replyOf(preset, stored)))
				r.start(endpoint + "query: x\npreset: " + preset)
				require.Len(r.t, r.rows, len(stored))

				got := r.rows[0]
				assert.Equal(r.t, plog.SeverityNumberError, got.Severity())
				assert.Equal(r.t, at, got.Log.Timestamp().AsTime())
				assert.Equal(r.t, "could not save world", got.Log.Body().Str())
				assert.Equal(r.t, "IOError", got.ErrorClass())
				assert.Equal(r.t, "4bf92f3577b34da6a3ce929d0e0e4736", got.Log.TraceID().String())
				for name, want := range map[string]string{
					record.Game: "arena-eu", record.Job: "settle", record.Service: "arena", record.Host: "node-1", record.Deployment: "7",
					record.Environment: "prod", record.Player: "p-77", record.ExceptionMessage: "disk full", record.Stacktrace: "at save",
				} {
					assert.Equal(r.t, want, got.Text(name), name)
				}
				for _, lower := range r.rows[1:] {
					assert.Equal(r.t, "saved with 0 errors", lower.Log.Body().Str())
					assert.Contains(r.t, []plog.SeverityNumber{plog.SeverityNumberDebug, plog.SeverityNumberInfo}, lower.Severity())
				}
			})
		})
	}
}

// These are the ids that the 0.1.0 binary gives. Their first part is stored with the cursor.
func TestEventIDsAreThoseOfTheFirstRelease(t *testing.T) {
	for _, c := range []struct{ preset, reply, want string }{
		{"", `[{"id": 7, "message": "a"}]`, "90e30ea64b9db88b/7"},
		{"", `[{"message": "b", "n": 1.50}]`, "90e30ea64b9db88b#42e93fe8a343182.1"},
		{
			"loki", `{"data": {"result": [{"values": [["4102444800000000000", "{\"msg\": \"a\"}"]], "stream": {"job": "x", "severity_text": "ERROR"}}]}}`,
			"9788f5d046287f01#f1f66e09a8083014.1",
		},
		{"elasticsearch", `{"hits": {"hits": [{"_index": "logs", "_id": "a", "_source": {"log": "a"}}]}}`, "c396846ec8bc0e91/logs/a"},
		{"victorialogs", `{"_time": "2100-01-01T00:00:00Z", "_msg": "a"}`, "8038bc2779fee168#e28e9b22be7e69f2.1"},
		{"sentry", `[{"eventID": "a", "dateCreated": "2100-01-01T00:00:00Z"}]`, "e472c8ca29e9389b/a"},
		{"datadog", `{"data": [{"id": "a", "attributes": {"message": "a"}}]}`, "c2dc859a8054b3bc/a"},
		{"gcp", `{"entries": [{"logName": "a", "timestamp": "2100-01-01T00:00:00Z", "insertId": "b"}]}`, "3680a339939aa600/a/2100-01-01T00:00:00Z/b"},
	} {
		bubble(t, func(r *harness) {
			config := "endpoint: http://own.example.invalid"
			if c.preset != "" {
				config = fmt.Sprintf("endpoint: http://%s.example.invalid\npreset: %[1]s\nquery: x", c.preset)
			}
			if projects[c.preset] != "" {
				config += "\nproject: studio/arena"
			}
			r.serve(text(http.StatusOK, c.reply))
			r.start(config)
			require.Len(r.t, r.rows, 1, c.preset)
			assert.Equal(r.t, c.want, r.rows[0].Text(record.UID))
		})
	}
}
