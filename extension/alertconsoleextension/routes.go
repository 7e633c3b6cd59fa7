package alertconsoleextension

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var pageFiles embed.FS

// A call answers one route of the API with a value for JSON.
type call func(*http.Request) (any, error)

func (c *alertConsole) routes() http.Handler {
	api := http.NewServeMux()
	for route, call := range map[string]call{
		"GET status":          c.getStatus,
		"GET incidents":       c.listIncidents,
		"GET incidents/{key}": c.getIncident,
		"GET why":             c.getWhy,
		"GET jobs":            c.listJobs,
		"GET job":             c.getJob,
		"GET report":          c.getReport,
		"GET deliveries":      c.listDeliveries,
		"GET silences":        c.listSilences,
		"GET actions":         c.listActions,

		"GET incidents/{key}/episodes": c.listEpisodes,

		"POST deliveries/replay":       action(c, c.replay),
		"POST deliveries/discard":      action(c, c.discard),
		"POST components/forget":       action(c, c.forget),
		"POST test":                    action(c, c.sendTest),
		"POST pollers/poll":            action(c, c.pollNow),
		"POST jobs/pause":              action(c, c.pauseJob),
		"POST jobs/resume":             action(c, c.resumeJob),
		"POST incidents/{key}/ack":     action(c, c.acknowledge),
		"POST incidents/{key}/unack":   action(c, c.unacknowledge),
		"POST incidents/{key}/resolve": action(c, c.resolve),
		"POST silences":                action(c, c.addSilence),
		"POST silences/preview":        withBody(c.previewSilence),
		"POST silences/{id}/cancel":    action(c, c.cancelSilence),
	} {
		api.Handle(strings.Replace(route, " ", " "+consoleapi.Prefix, 1), c.serve(call))
	}
	page, _ := fs.Sub(pageFiles, "page") // The name is valid.
	root := http.NewServeMux()
	root.Handle(consoleapi.Prefix, api)
	root.Handle("/", http.FileServerFS(page))
	return root
}

func (c *alertConsole) serve(call call) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Until every component has attached, an empty list would pass for good news.
		if !c.ready.Load() {
			writeRefusal(w, http.StatusServiceUnavailable, "the collector is starting or stopping")
		} else if reply, err := call(r); err != nil {
			refused := c.asRefusal(err)
			writeJSON(w, refused.Status, refused)
		} else {
			writeJSON(w, http.StatusOK, reply)
		}
	}
}

// action acts under a note that outlives a crash.
func action[T any](c *alertConsole, act func(*http.Request, T) (any, error)) call {
	return withBody(func(r *http.Request, body T) (any, error) {
		defer c.begin(r, body)()
		return act(r, body)
	})
}

// withBody decodes a call's body. A misspelt field is refused, since ignoring it could widen an action.
func withBody[T any](answer func(*http.Request, T) (any, error)) call {
	return func(r *http.Request) (any, error) {
		var body T
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&body)
		if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return nil, refusal(http.StatusRequestEntityTooLarge, "the body has more than %d bytes", tooLarge.Limit)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, refusal(http.StatusBadRequest, "read the body as JSON: %v", err)
		}
		return answer(r, body)
	}
}

func refusal(status int, format string, args ...any) error {
	return &consoleapi.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// asRefusal leaves a refusal its own status. Any other error comes from storage or a full queue and
// may pass, so it is answered with 503.
func (c *alertConsole) asRefusal(err error) *consoleapi.Error {
	if refused, ok := errors.AsType[*consoleapi.Error](err); ok {
		return refused
	}
	return &consoleapi.Error{Status: http.StatusServiceUnavailable, Message: c.redactor.Head(err.Error(), redact.MaxText)}
}

func writeRefusal(w http.ResponseWriter, status int, format string, args ...any) {
	writeJSON(w, status, refusal(status, format, args...))
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		writeRefusal(w, http.StatusInternalServerError, "write the answer: %v", err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // The caller may have left.
}
