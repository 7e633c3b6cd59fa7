package promise

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func (w *world) call(method, path string, body []byte) []byte {
	w.t.Helper()
	synctest.Wait()
	request := httptest.NewRequest(method, "http://localhost/api/v1/"+path, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	w.collector.console.ServeHTTP(recorder, request)
	require.Equal(w.t, http.StatusOK, recorder.Code, "%s %s: %s", method, path, recorder.Body)
	synctest.Wait()
	return recorder.Body.Bytes()
}

// get reads from the console's API.
func get[T any](w *world, path string) (reply T) {
	w.t.Helper()
	require.NoError(w.t, json.Unmarshal(w.call(http.MethodGet, path, nil), &reply))
	return reply
}

// post asks the console's API for an action.
func (w *world) post(path string, request pairs) {
	w.t.Helper()
	body, err := json.Marshal(request)
	require.NoError(w.t, err)
	w.call(http.MethodPost, path, body)
}

func (w *world) silence(match any, length time.Duration) {
	w.t.Helper()
	w.post("silences", pairs{"match": match, "duration": length.String(), "comment": "maintenance"})
}

func (w *world) problems() []string {
	w.t.Helper()
	return get[struct{ Problems []string }](w, "status").Problems
}

// A row is an incident in the console, with the matchers that it proposes for a silence.
type row struct{ Matchers map[string]any }

func (w *world) openIncidents() []row {
	w.t.Helper()
	return get[struct{ Items []row }](w, "incidents?state=firing").Items
}

// why returns the reasons that the console gives for holding the incidents that meet the matchers.
func (w *world) why(matchers ...string) (reasons []string) {
	w.t.Helper()
	type answer struct {
		Incidents struct {
			Items []struct{ Holds []struct{ Reason string } }
		}
	}
	for _, incident := range get[answer](w, "why?"+url.Values{"match": matchers}.Encode()).Incidents.Items {
		for _, hold := range incident.Holds {
			reasons = append(reasons, hold.Reason)
		}
	}
	return reasons
}
