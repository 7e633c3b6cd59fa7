package logpollreceiver

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
)

// A row that has one of these as its deployment is sent with the other text in its place.
var damages = map[string]string{
	"NaN":        "NaN",
	"raw tab":    "\"a\tb\"",
	"unreadable": "Infinity",
	"too deep":   strings.Repeat("[", 400) + strings.Repeat("]", 400),
}

func isUnreadable(row sample.Row) bool {
	return row.Deployment == "unreadable" || row.Deployment == "too deep"
}

// drawnAPI has rows in bursts on one timestamp, each of which appears within the overlap or the recheck.
type drawnAPI struct {
	kind    paging
	size    int
	hasEnd  bool
	rows    []sample.Row
	appears map[string]time.Time
	// future rows are in every window, as they are when an API goes by their arrival or takes no end.
	future []sample.Row
}

func drawAPI(script *rand.Rand, kind paging) *drawnAPI {
	api := &drawnAPI{kind: kind, size: 12 + script.IntN(30), appears: map[string]time.Time{}}
	api.hasEnd = kind.name == bySplit || script.IntN(2) == 0
	for at := ago(0); len(api.rows) < 300; at = at.Add(time.Duration(1+script.IntN(16_000)) * time.Millisecond) {
		for _, tied := range series(fmt.Sprint(len(api.rows), "/"), 1+script.IntN(8), at, 0) {
			delay := time.Minute
			if script.IntN(5) == 0 {
				delay = 4 * time.Minute
			}
			if script.IntN(15) == 0 {
				tied.Deployment = slices.Sorted(maps.Keys(damages))[script.IntN(len(damages))]
			}
			api.rows, api.appears[tied.ID] = append(api.rows, tied), at.Add(time.Duration(script.Int64N(int64(delay))))
		}
	}
	if script.IntN(2) == 0 && kind.name != bySearchAfter {
		slices.Reverse(api.rows)
	}
	api.future = series("future/", script.IntN(3), ago(-365*24*time.Hour), time.Hour)
	return api
}

func (api *drawnAPI) config() string {
	config := api.kind.config(api.size) + "interval: 20s\nmax_window: 90s\nlookback: 5m\nrecheck_after: 4m"
	if api.hasEnd {
		return config
	}
	return strings.Replace(config, `to: "{{ .To }}", `, "", 1)
}

// serve answers with the rows that had appeared at the time of view.
func (api *drawnAPI) serve(w http.ResponseWriter, req *http.Request, view time.Time) {
	to := view
	if api.hasEnd {
		to = timeParam(req, "to")
	}
	rows := slices.DeleteFunc(between(api.rows, timeParam(req, "from"), to), func(row sample.Row) bool { return api.appears[row.ID].After(view) })
	reply := httptest.NewRecorder()
	api.kind.serve(reply, req, append(rows, api.future...), api.size)
	body := reply.Body.Bytes()
	for name, text := range damages {
		body = bytes.ReplaceAll(body, []byte(`"`+name+`"`), []byte(text))
	}
	maps.Copy(w.Header(), reply.Header())
	text(reply.Code, string(body))(w, req)
}

// TestEveryRowArrivesOnce draws the kind of API, its order and page size; rows that are tied, late,
// unreadable or from the future; and failures and kills.
func TestEveryRowArrivesOnce(t *testing.T) {
	for seed := range uint64(36) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			bubble(t, func(r *harness) {
				script, chance := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
				api, calm := drawAPI(script, pagings[seed%uint64(len(pagings))]), ago(-15*time.Minute)
				var view time.Time
				r.serve(func(w http.ResponseWriter, req *http.Request) {
					switch fault := chance.IntN(25); {
					case time.Now().After(calm):
					case fault == 0:
						w.WriteHeader(http.StatusServiceUnavailable)
						return
					case fault == 1:
						w.Header().Set("Retry-After", "7")
						w.WriteHeader(http.StatusTooManyRequests)
						return
					case fault == 2:
						w.Header().Set(brokenStream, "yes")
					case fault == 3:
						<-req.Context().Done()
					}
					// Offsets are sound only within one view of the data, so each window has its own.
					at := req.URL.Query().Get("at")
					if api.kind.name == bySplit || api.kind.name == bySearchAfter || at == "" || at == "0" || api.kind.name == byPage && at == "1" {
						view = time.Now()
					}
					api.serve(w, req, view)
				})
				r.refuseWith(func(record.Record) error {
					if time.Now().Before(calm) && chance.IntN(15) == 0 {
						return errors.New("queue is full")
					}
					return nil
				})

				r.start(api.config())
				for time.Now().Before(calm) {
					r.wait(time.Duration(script.Int64N(int64(90 * time.Second))))
					after := r.host.Crash()
					r.stop()
					r.wait(time.Duration(script.IntN(3)) * 50 * time.Second)
					r.host = after
					r.start(api.config())
				}
				r.wait(18 * time.Minute)
				r.requireSuccess()

				readable, arrived := slices.DeleteFunc(slices.Clone(api.rows), isUnreadable), len(r.rows)
				r.rows = slices.DeleteFunc(r.rows, func(row record.Record) bool { return row.ErrorClass() == "unreadable_row" })
				r.requireOnce(append(readable, api.future...))
				require.Equal(r.t, len(api.rows)-len(readable), arrived-len(r.rows), "unreadable rows")
			})
		})
	}
}
