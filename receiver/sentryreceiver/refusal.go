package sentryreceiver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

// pauseSeconds is how long SDKs are told to send nothing. It is short, because they keep nothing for later.
const pauseSeconds = 5

// A refusal is the answer to a request of which not all was stored. Its reason never quotes the request.
type refusal struct {
	status int
	reason string
	// With 429, SDKs send nothing of these kinds for that many seconds.
	kinds []protocol.Kind
	pause int
}

var (
	refusedPath   = &refusal{status: http.StatusNotFound, reason: "the path must end in /api/<project>/ and envelope/, store/, minidump/ or unreal/<key>/"}
	refusedMethod = &refusal{status: http.StatusMethodNotAllowed, reason: "the method must be POST"}
	refusedNoKey  = &refusal{status: http.StatusUnauthorized, reason: "sentry_key must be in the X-Sentry-Auth header or the query"}
	refusedKey    = &refusal{status: http.StatusForbidden, reason: "no project has this id and key"}
	// Only a 429 makes every SDK back off. Check-ins go on, since one that is held back looks like a missed run.
	refusedBusy = &refusal{http.StatusTooManyRequests, "not stored, try again", []protocol.Kind{protocol.Event, protocol.Log}, pauseSeconds}

	refusalStatuses = []int{
		http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusRequestTimeout, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusTooManyRequests,
	}

	// categories has the names by which SDKs know each kind in a rate limit.
	categories = map[protocol.Kind]string{protocol.Event: "error;default", protocol.CheckIn: "monitor", protocol.Log: "log_item"}
)

// refusalOf explains an error in reading a body.
func refusalOf(err error) *refusal {
	tooLong, isTooLong := errors.AsType[*http.MaxBytesError](err)
	_, isBroken := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		return nil
	case isTooLong:
		return &refusal{status: http.StatusRequestEntityTooLarge, reason: fmt.Sprintf("the body is too large: the limit is %d bytes", tooLong.Limit)}
	case errors.Is(err, protocol.ErrTooLarge):
		return &refusal{status: http.StatusRequestEntityTooLarge, reason: err.Error()}
	case errors.Is(err, errNoMemory):
		return refusedBusy
	case errors.Is(err, errEncoding):
		return &refusal{status: http.StatusUnsupportedMediaType, reason: err.Error()}
	case isBroken: // Its text has the sender's address.
		return &refusal{status: http.StatusRequestTimeout, reason: "the body did not arrive whole"}
	}
	return &refusal{status: http.StatusBadRequest, reason: err.Error()}
}

func (r *refusal) write(w http.ResponseWriter) {
	if r.status == http.StatusTooManyRequests {
		names := make([]string, len(r.kinds))
		for i, kind := range r.kinds {
			names[i] = categories[kind]
		}
		// An SDK that knows the first header reads no other. Without it, most would pause for a minute.
		w.Header().Set("X-Sentry-Rate-Limits", fmt.Sprintf("%d:%s:key", r.pause, strings.Join(names, ";")))
		w.Header().Set("Retry-After", strconv.Itoa(cmp.Or(r.pause, 1)))
	}
	w.Header().Set("X-Sentry-Error", r.reason) // SDKs show it in their debug logs.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(map[string]string{"detail": r.reason}) // The sender may have gone.
}
