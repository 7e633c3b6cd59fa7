package logpollreceiver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
)

const testQuery = `level="error" & more`

// A mock serves rows as its API's manual says, to a request that is as the manual requires.
type mock func(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row)

var (
	mocks    = map[string]mock{"loki": loki, "elasticsearch": elastic, "victorialogs": victoriaLogs, "sentry": sentry, "datadog": datadog, "gcp": gcp}
	projects = map[string]string{"sentry": "project: studio/arena", "gcp": "project: arena"}
)

func (r *harness) startPreset(name, keys string, api mock, rows []sample.Row) {
	r.serve(func(w http.ResponseWriter, req *http.Request) { api(r.t, w, req, rows) })
	r.start(fmt.Sprintf("endpoint: https://logs.example.invalid/\npreset: %s\nquery: %q\n%s", name, testQuery, keys))
}

func fields(row sample.Row) object {
	return object{"game": row.Game, "job": row.Job, "errorClass": row.ErrorClass, "message": row.Message}
}

func readBody[T any](t testing.TB, req *http.Request, path string) (body T) {
	assert.Equal(t, "POST "+path+" application/json", req.Method+" "+req.URL.Path+" "+req.Header.Get("Content-Type"))
	assert.NoError(t, json.NewDecoder(req.Body).Decode(&body))
	return body
}

// loki has a busy and a sparse stream, and fills a reply from the busy one first.
func loki(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row) {
	assert.Equal(t, "/loki/api/v1/query_range", req.URL.Path)
	assert.Equal(t, testQuery, req.URL.Query().Get("query"))
	busy, sparse := [][]string{}, [][]string{}
	for _, row := range between(rows, time.Unix(0, int64(intParam(req, "start"))), time.Unix(0, int64(intParam(req, "end")))) {
		if at := strconv.FormatInt(row.OccurredAt.UnixNano(), 10); row.OccurredAt.Second()%10 == 0 {
			sparse = append(sparse, []string{at, row.Message})
		} else {
			line, _ := json.Marshal(fields(row))
			busy = append(busy, []string{at, string(line)})
		}
	}
	busy = slice(busy, 0, intParam(req, "limit"))
	send(w, object{"status": "success", "warnings": []string{"new engine"}, "data": object{"resultType": "streams", "result": []object{
		{"stream": object{"job": "varlogs"}, "values": busy},
		{"stream": fields(sample.Row{Game: "arena-eu", Job: "settle", ErrorClass: "Timeout"}), "values": slice(sparse, 0, intParam(req, "limit")-len(busy))},
	}}})
}

// elastic has three shards, so three hits share each sort key. Its indices have no sequence numbers.
func elastic(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row) {
	body := readBody[struct {
		Size  int
		Sort  json.RawMessage
		After []int64 `json:"search_after"`
		Query struct {
			Bool struct {
				Filter struct {
					String struct{ Query string } `json:"query_string"`
				}
				Should []struct {
					Range map[string]struct{ Gte, Lt time.Time }
				}
			}
		}
	}](t, req, "/_search")
	if bytes.Contains(body.Sort, []byte("_seq_no")) {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	assert.Equal(t, testQuery, body.Query.Bool.Filter.String.Query)
	bounds, hits := body.Query.Bool.Should[0].Range["@timestamp"], []object{}
	for i, row := range between(rows, bounds.Gte, bounds.Lt) {
		if key := []int64{row.OccurredAt.UnixNano(), int64(i / 3)}; slices.Compare(key, body.After) > 0 {
			source := fields(row)
			source["@timestamp"] = row.OccurredAt
			hits = append(hits, object{"_index": "logs", "_id": row.ID, "_source": source, "sort": key})
		}
	}
	send(w, object{"timed_out": false, "_shards": object{"failed": 0}, "hits": object{"hits": slice(hits, 0, body.Size)}})
}

func victoriaLogs(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row) {
	assert.Equal(t, "/select/logsql/query "+testQuery, req.URL.Path+" "+req.URL.Query().Get("query"))
	for _, row := range between(rows, timeParam(req, "start"), timeParam(req, "end")) {
		send(w, object{"_time": row.OccurredAt, "_msg": row.Message, "game": row.Game, "job": row.Job, "errorClass": row.ErrorClass})
	}
}

func sentry(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row) {
	oldSentry(t, w, req, between(rows, timeParam(req, "start"), timeParam(req, "end")))
}

// oldSentry ignores the bounds. It is reached by an internal name, and its links have the public one.
func oldSentry(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row) {
	assert.Equal(t, "logs.example.invalid/api/0/projects/studio/arena/events/", req.URL.Host+req.URL.Path)
	rows = slices.DeleteFunc(slices.Clone(rows), func(row sample.Row) bool { return row.OccurredAt.After(time.Now()) })
	slices.Reverse(rows)
	offset, query, events := intParam(req, "cursor"), req.URL.Query(), []object{}
	for _, row := range slice(rows, offset, 100) {
		events = append(events, object{
			"eventID": row.ID, "dateCreated": row.OccurredAt, "message": "", "title": "cut…", "user": nil,
			"metadata": object{"type": row.ErrorClass, "value": row.Message},
			"tags":     []object{{"key": "game", "value": row.Game}, {"key": "job", "value": row.Job}, {"key": "level", "value": "error"}},
		})
	}
	query.Set("cursor", strconv.Itoa(offset+100))
	link := "<https://public.example.invalid/sentry" + req.URL.Path + "?" + query.Encode() + ">"
	w.Header().Set("Link", fmt.Sprintf(`%s; rel="previous"; results="false", %s; rel="next"; results="%t"`, link, link, offset+100 < len(rows)))
	send(w, events)
}

// datadog ends with an empty page.
func datadog(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row) {
	body := readBody[struct {
		Filter struct {
			Query    string
			From, To int64 `json:",string"`
		}
		Page struct {
			Limit  int
			Cursor int `json:",string"`
		}
	}](t, req, "/api/v2/logs/events/search")
	assert.Equal(t, testQuery, body.Filter.Query)
	data, meta := []object{}, object{"status": "done"}
	for _, row := range slice(between(rows, time.UnixMilli(body.Filter.From), time.UnixMilli(body.Filter.To+1)), body.Page.Cursor, body.Page.Limit) {
		data = append(data, object{"id": row.ID, "attributes": object{
			"timestamp": row.OccurredAt, "message": row.Message, "status": "error", "tags": []string{"game:" + row.Game},
			"attributes": object{"id": 7, "job": row.Job, "errorClass": row.ErrorClass},
		}})
		meta["page"] = object{"after": strconv.Itoa(body.Page.Cursor + len(data))}
	}
	send(w, object{"data": data, "meta": meta})
}

var gcpFilter = regexp.MustCompile(`^timestamp>="(.+)" AND timestamp<"(.+)" AND \((.+)\s*\)$`)

// gcp begins with a scan that ran out of time, and gives every entry the same insertId at its own time.
func gcp(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row) {
	body := readBody[struct {
		ResourceNames     []string
		Filter, PageToken string
		PageSize          int
	}](t, req, "/v2/entries:list")
	assert.Equal(t, []string{"projects/arena"}, body.ResourceNames)
	filter := gcpFilter.FindStringSubmatch(body.Filter)
	assert.Equal(t, testQuery, filter[3])
	from, _ := time.Parse(time.RFC3339, filter[1])
	to, _ := time.Parse(time.RFC3339, filter[2])
	offset, _ := strconv.Atoi(body.PageToken)
	var entries []object
	for _, row := range slice(between(rows, from, to), offset, body.PageSize) {
		entries = append(entries, object{"logName": "game", "insertId": row.ID[len(row.ID)-1:], "timestamp": row.OccurredAt, "severity": "ERROR", "jsonPayload": fields(row)})
	}
	switch {
	case body.PageToken == "":
		send(w, object{"nextPageToken": "0"})
	case len(entries) == 0:
		send(w, object{})
	default:
		send(w, object{"entries": entries, "nextPageToken": strconv.Itoa(offset + len(entries))})
	}
}

func TestEachPresetReadsEveryRowOnceWithItsFields(t *testing.T) {
	for name, api := range mocks {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r *harness) {
				rows := series("evt-", 1200, ago(10*time.Minute), 0)
				for i := range rows {
					rows[i].OccurredAt = rows[i].OccurredAt.Add(time.Duration(i/10) * time.Second)
				}
				r.startPreset(name, projects[name], api, rows)
				r.wait(10 * time.Minute)
				r.requireSuccess()
				r.requireOnce(rows)
				assert.Equal(r.t, rows[len(rows)-1].OccurredAt, r.cursor())
				for _, got := range r.rows {
					require.Equal(r.t, "arena-eu settle Timeout Error", fmt.Sprint(got.Text(record.Game), " ", got.Text(record.Job), " ", got.ErrorClass(), " ", got.Severity()))
				}
			})
		})
	}
}

func TestASentryThatIgnoresItsBoundsIsReadOnlyAsFarAsTheWindow(t *testing.T) {
	bubble(t, func(r *harness) {
		history, recent := series("old-", 1000, ago(11*24*time.Hour), time.Minute), series("new-", 150, ago(59*time.Minute), time.Second)
		r.startPreset("sentry", projects["sentry"], oldSentry, slices.Concat(history, recent))
		assert.Len(r.t, r.requests, 3)
		r.wait(3 * time.Hour)
		r.requireSuccess()
		r.requireOnce(recent)
		assert.Less(r.t, len(r.requests), 25)
	})
}

func TestDatadogsFlexTierIsReadWhenItIsSelected(t *testing.T) {
	flex := func(t testing.TB, w http.ResponseWriter, req *http.Request, rows []sample.Row) {
		var sent bytes.Buffer
		req.Body = io.NopCloser(io.TeeReader(req.Body, &sent))
		body := readBody[struct{ Filter object }](t, req, req.URL.Path)
		if body.Filter["storage_tier"] != "flex" {
			rows = nil
		}
		req.Body = io.NopCloser(&sent)
		datadog(t, w, req, rows)
	}
	bubble(t, func(r *harness) {
		rows := series("evt-", 3, ago(time.Minute), time.Second)
		r.startPreset("datadog", "", flex, rows)
		r.requireSuccess()
		r.requireOnce(nil)
		r.stop()
		r.startPreset("datadog", "storage_tier: flex", flex, rows)
		r.requireOnce(rows)
	})
}

func TestABusyAndASparseLokiStreamGiveTheSameRowsAtAnyPageSize(t *testing.T) {
	for _, size := range []int{10, 100, 5000} {
		bubble(t, func(r *harness) {
			rows := series("evt-", 600, ago(10*time.Minute), 333*time.Millisecond+1)
			r.startPreset("loki", fmt.Sprintf("pagination: {page_size: %d}", size), loki, rows)
			r.requireSuccess()
			r.requireOnce(rows)
		})
	}
}

func TestAPartialResultFailsTheWindow(t *testing.T) {
	for reply, preset := range map[string]string{
		`{"timed_out": true, "hits": {"hits": []}}`:                       "elasticsearch",
		`{"hits": {"hits": []}, "_shards": {"total": 3, "failed": 1}}`:    "opensearch",
		`{"hits": {"hits": []}, "_shards": {"total": 0, "failed": 0}}`:    "opensearch",
		`{"data": [], "meta": {"status": "timeout"}}`:                     "datadog",
		`{"data": [], "meta": {"warnings": [{"code": "unknown_index"}]}}`: "datadog",
		`{"data": {"resultType": "matrix", "result": []}}`:                "loki",
	} {
		bubble(t, func(r *harness) {
			r.serve(text(http.StatusOK, reply))
			r.start(endpoint + "query: x\nretry_on_failure: {enabled: false}\npreset: " + preset)
			assert.Equal(r.t, "partial_result", r.lastPoll().Class, reply)
			assert.Equal(r.t, ago(time.Hour), r.cursor())
		})
	}
}

func TestAVictoriaLogsQueryMayNotLimitItsResult(t *testing.T) {
	for query, refused := range map[string]bool{
		"error | limit 100": true, "error|HEAD": true, "error | sort by (_time) desc limit 5": true, "error | last 3 by (_time)": true,
		`"rate | limit "`: false, "game:in(* | fields game | limit 5)": false, "limit | sort by (limit) | last_seen:1": false,
	} {
		_, err := loadConfig(fmt.Sprintf("%spreset: victorialogs\nquery: %q", endpoint, query))
		assert.Equal(t, refused, err != nil, query)
	}
}

func TestTheEndpointMayBeTheServerOrTheWholeAddress(t *testing.T) {
	for path, want := range map[string]string{"": "/_search", "/logs-*,other/": "/logs-*,other/_search", "/logs/_search": ""} {
		bubble(t, func(r *harness) {
			r.serve(text(http.StatusOK, ""))
			r.start("preset: elasticsearch\nquery: x\nendpoint: https://logs.example.invalid" + path)
			assert.Equal(r.t, cmp.Or(want, path), r.requests[0].URL.Path)
		})
	}
}

func TestTheEndpointMayEndInTheStartOfThePresetsPath(t *testing.T) {
	for path, want := range map[string]string{
		"/loki/api/v1/": "/loki/api/v1/query_range",
		"/loki":         "/loki/loki/api/v1/query_range", // a proxy's prefix
	} {
		bubble(t, func(r *harness) {
			r.serve(text(http.StatusOK, ""))
			r.start("preset: loki\nquery: x\nendpoint: https://logs.example.invalid" + path)
			assert.Equal(r.t, want, r.requests[0].URL.Path)
		})
	}
}

func TestTheEndpointMayNameTheProject(t *testing.T) {
	for address, preset := range map[string]string{
		"/api/0/projects/studio/arena":                         "sentry",
		"/api/0/projects/studio/arena/events/":                 "sentry",
		"/api/0/projects/studio/arena/\nproject: studio/arena": "sentry",
		"/api/0/\nproject: studio/arena":                       "sentry",
		"/organizations/studio/projects/arena/":                "sentry",
		"/projects/arena":                                      "gcp",
		"/v2/projects/arena/":                                  "gcp",
		"/v2/entries:list\nproject: projects/arena":            "gcp",
	} {
		t.Run(address, func(t *testing.T) {
			bubble(t, func(r *harness) {
				rows := series("evt-", 3, ago(time.Minute), time.Second)
				r.serve(func(w http.ResponseWriter, req *http.Request) { mocks[preset](r.t, w, req, rows) })
				r.start(fmt.Sprintf("preset: %s\nquery: %q\nendpoint: https://logs.example.invalid%s", preset, testQuery, address))
				r.requireOnce(rows)
			})
		})
	}
	_, err := loadConfig("preset: gcp\nquery: x\nproject: other\nendpoint: https://logs.example.invalid/projects/arena")
	assert.ErrorContains(t, err, "the endpoint names another")
}
