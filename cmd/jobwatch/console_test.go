package main

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/testutil/golden"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// askConsole runs a command against a console that answers with what reply returns.
func askConsole(t *testing.T, reply func(*http.Request) any, args ...string) (string, error) {
	address := testbed.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(reply(r)))
	}))
	var output strings.Builder
	root := newRoot()
	root.SetOut(&output)
	root.SetArgs(append(args, "--console", address))
	err := root.ExecuteContext(t.Context())
	return output.String(), err
}

func TestStatusPrintsTablesInWhichTextCannotControlTheTerminal(t *testing.T) {
	now := time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)
	ago := func(d time.Duration) time.Time { return now.Add(-d) }
	output, err := askConsole(t, func(*http.Request) any {
		return consoleapi.Status{
			Now: now, Problems: []string{"12 open incidents", "webhook is failing"},
			Failures: []consoleapi.Failure{{Component: "webhook", Since: ago(90 * time.Minute), Error: "server error"}},
			Incidents: console.List[consoleapi.Incident]{Total: 12, Items: []consoleapi.Incident{{
				Outcomes: []consoleapi.Outcome{{Destination: "webhook", State: "pending"}, {Destination: "webhook/chat", State: "delivered"}},
				Incident: console.Incident{Alert: alert.Alert{
					IncidentKey: "game_job_failure:5c1f", Severity: alert.Error, Count: 7, FirstSeen: ago(72 * time.Hour),
					Summary: "settle\x1b[2J\tfailed\n\u009b\u202e" + strings.Repeat("x", 200),
				}},
			}}},
			Jobs: console.List[console.Job]{Total: 1, Items: []console.Job{{Name: "settle", State: console.JobNew, NextDeadline: ago(-time.Minute)}}},
			Pollers: []consoleapi.Poller{{Poller: console.Poller{
				Name: "log_poll", Cursor: ago(time.Minute), Polls: []console.Poll{{At: ago(time.Second), RowsRead: 9, RowsNew: 2}},
				Late: &console.LateRows{Rows: 3, Seconds: 89.5, OverlapMinutes: 12},
			}}},
			Destinations: []console.Destination{
				{Name: "webhook", Pending: 3, FailingSince: ago(90 * time.Minute), Reason: "server error"},
				{Name: "webhook/chat", PausedUntil: ago(-30 * time.Second), Reason: "rate limited", OnTime: 4, Ended: 5},
			},
			Watchdog: &consoleapi.Watchdog{Problem: "withheld: webhook is failing"},
		}
	}, "status")
	assert.Equal(t, statusProblem, err)
	golden.Assert(t, "status.txt", []byte(output))
}

func TestJSONHasEveryDeliveryOnceThoughMoreArriveBetweenPages(t *testing.T) {
	const atFirst = 2*consoleapi.MaxLimit + 5
	total := atFirst - 1
	output, err := askConsole(t, func(r *http.Request) any {
		total++
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		page := console.List[console.Delivery]{Total: total}
		for i := offset; i < min(offset+limit, total); i++ {
			page.Items = append(page.Items, console.Delivery{Key: strconv.Itoa(total - i)})
		}
		return page
	}, "deliveries", "--json")
	require.NoError(t, err)
	var listed []console.Delivery
	require.NoError(t, json.Unmarshal([]byte(output), &listed))
	require.Equal(t, atFirst, len(listed))
	assert.Equal(t, "1", listed[atFirst-1].Key)
}

func TestSilenceTimesAreReadAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2026, 10, 18, 22, 30, 20, 0, time.FixedZone("", 2*60*60))
	for flags, want := range map[[2]string]string{
		{"23:00", "1:30"}:                             "18 21:00, 18 23:30",
		{"02:00", "23:00"}:                            "19 00:00, 19 21:00",
		{"22:30", "2026-10-20"}:                       "18 20:30, 19 22:00",
		{" 2026-10-19  02:00 ", "2026-10-19t04:00z"}:  "19 00:00, 19 04:00",
		{"2026-10-19T02:00:00-05:00", "10:00"}:        "19 07:00, 19 08:00",
		{"2026-10-19 02:00:00", "2026-10-19T03:00:0"}: "",
		{"10/11/2026", "23:00"}:                       "",
	} {
		request, err := silenceFlags{start: flags[0], end: flags[1], comment: "upgrade"}.request([]string{"job=a=b"}, now)
		if want == "" {
			assert.ErrorContains(t, err, "is not a time like", flags)
		} else if assert.NoError(t, err, flags) {
			assert.Equal(t, want, request.Start.UTC().Format("02 15:04, ")+request.End.UTC().Format("02 15:04"), flags)
			assert.Equal(t, matcher.Of(map[string]string{"job": "a=b"}), request.Match)
		}
	}
}

func TestASilenceThatWouldNotMeanWhatWasTypedIsRefused(t *testing.T) {
	for args, want := range map[string]string{
		"settle -m why":                    "is not NAME=VALUE",
		"job=~settle.* -m why":             "is not NAME=VALUE",
		"job=a job=b -m why":               "gives job a second time",
		"job=a":                            "--comment is required",
		"job=a -m why --for 1h --end 2:00": "give either it or --for",
	} {
		_, err := askConsole(t, func(*http.Request) any { return nil }, append([]string{"silence"}, strings.Fields(args)...)...)
		assert.ErrorContains(t, err, want, args)
	}
}

func TestJSONKeepsTextWholeAndCannotControlTheTerminal(t *testing.T) {
	const summary = "a\x1b[2J\u009b2J\u202e\x7f é"
	output, err := askConsole(t, func(*http.Request) any {
		return console.List[console.Delivery]{Total: 1, Items: []console.Delivery{{Alert: alert.Alert{Summary: summary}}}}
	}, "deliveries", "--json")
	require.NoError(t, err)
	assert.Contains(t, output, `"a\u001b[2J\u009b2J\u202e\u007f é"`)
	var listed []console.Delivery
	require.NoError(t, json.Unmarshal([]byte(output), &listed))
	assert.Equal(t, summary, listed[0].Alert.Summary)
}
