package checkin

import (
	"io"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

var noon = time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)

func failedRun() CheckIn {
	return CheckIn{
		Job: "payout", Game: "arena-eu", Status: Failure, At: noon.Add(31 * time.Second),
		RunID: "r7", RunNumber: 7, ScheduledAt: noon, StartedAt: noon.Add(time.Second), Deadline: noon.Add(time.Hour),
		Duration: 30 * time.Second, Items: 12, Deployment: "v4", Host: "n1",
		ExitStatus: 3, ErrorClass: "Timeout", Event: "execution:failed", Output: "timed out", Create: true,
		Schedule: Schedule{"0 * * * *", time.Hour, "Europe/Berlin", "debian", time.Minute, 5 * time.Minute, "each", 3, 2, 10, 2 * time.Minute},
	}
}

const failedRunJSON = `{
	"job": "payout", "game": "arena-eu", "status": "failure", "runId": "r7", "runNumber": 7,
	"scheduledAt": "2026-10-18T12:00:00Z", "startedAt": "2026-10-18T12:00:01Z", "finishedAt": "2026-10-18T12:00:31Z",
	"deadline": "2026-10-18T13:00:00Z", "deployment": "v4", "host": "n1", "items": 12,
	"exitStatus": 3, "errorClass": "Timeout", "event": "execution:failed", "output": "timed out", "create": true,
	"schedule": {"cron": "0 * * * *", "every": "1h0m0s", "timezone": "Europe/Berlin", "dialect": "debian", "grace": "1m0s", "maxRuntime": "5m0s",
		"nodes": "each", "failAfter": 3, "recoverAfter": 2, "minItems": 10, "slowAfter": "2m0s"}
}`

func TestARecordKeepsEveryField(t *testing.T) {
	want, r := failedRun(), record.New()
	want.ID, want.Poll = "id", Poll{"id", "log_poll", 9, 2, noon}
	want.CopyTo(r.Log)
	got, err := FromRecord(r, time.Time{})
	require.NoError(t, err)
	assert.True(t, Is(r))
	assert.Equal(t, want, got)
}

func TestARecordFromAnSDKMayLeanOnItsResource(t *testing.T) {
	r := record.New()
	r.Resource.PutStr("job.name", "payout")
	require.NoError(t, r.Log.Attributes().FromRaw(map[string]any{"event.name": EventName, "job.status": "SUCCESS", "job.run.number": "7"}))
	got, err := FromRecord(r, noon)
	require.NoError(t, err)
	assert.True(t, Is(r))
	assert.Equal(t, CheckIn{Job: "payout", Status: Success, RunNumber: 7, At: noon}, got)

	_, err = FromRecord(record.New(), noon)
	assert.ErrorContains(t, err, "job.name is required")
	assert.ErrorContains(t, err, "job.status must be one of")
}

func TestJSONKeepsEveryFieldUnderItsPublicName(t *testing.T) {
	data, err := failedRun().ToJSON()
	require.NoError(t, err)
	assert.JSONEq(t, failedRunJSON, string(data))
	got, err := FromJSON([]byte(failedRunJSON), time.Time{})
	require.NoError(t, err)
	assert.Equal(t, failedRun(), got)
}

func TestZeroItemsDifferFromNone(t *testing.T) {
	for items, want := range map[string]bool{`0`: true, `"0"`: true, `5`: true, `""`: false, `null`: false} {
		sent, err := FromJSON([]byte(`{"job": "payout", "status": "success", "items": `+items+`}`), noon)
		require.NoError(t, err)
		data, err := sent.ToJSON()
		require.NoError(t, err)
		assert.Equal(t, want, strings.Contains(string(data), "items"), items)

		r := record.New()
		sent.CopyTo(r.Log)
		got, err := FromRecord(r, noon)
		require.NoError(t, err)
		assert.Equal(t, want, got.HasItems(), items)
	}
}

func TestJSONAsScriptsWriteIt(t *testing.T) {
	for _, body := range []string{
		"\ufeff{\"status\": \"Start \", \"runNumber\": 7.0, \"startedAt\": \"2026-10-18T12:00:00.000Z\"}\r\n",
		`{"status": "start", "startedAt": "2026-10-18 14:00:00+02:00", "finishedAt": "", "deadline": null, "schedule": null, "runNumber": 7}`,
		`{"status": "start", "startedAt": "2026-10-18T14:00:00+0200", "runNumber": "7", "items": "", "exitStatus": null}`,
	} {
		got, err := FromJSON([]byte(body), time.Time{})
		require.NoError(t, err, body)
		assert.Equal(t, CheckIn{Status: Start, RunNumber: 7, At: noon, StartedAt: noon}, got, body)
	}
}

func TestBadJSONNamesTheCause(t *testing.T) {
	for body, want := range map[string]string{
		``:                                       "not a JSON check-in",
		`status=start`:                           "not a JSON check-in",
		`[{"status": "start"}]`:                  "one JSON object",
		`{"status": "start"} {"status": "log"}`:  "one JSON object",
		`{}`:                                     `status is "", and must be one of [start success failure`,
		`{"run_id": "7"}`:                        `unknown field "run_id"`,
		`{"runNumber": 1.5}`:                     "runNumber must be a whole number",
		`{"items": -1}`:                          "items is -1",
		`{"startedAt": "2026-10-18T12:00:00"}`:   "startedAt must be an RFC 3339 time with its zone",
		`{"finishedAt": 1792324800}`:             "finishedAt must be an RFC 3339 time",
		`{"finishedAt": "9999-01-01T00:00:00Z"}`: "finishedAt must be an RFC 3339 time",
		`{"schedule": "0 * * * *"}`:              "schedule must be an object",
		`{"schedule": {"grace": 60}}`:            "schedule.grace must be a duration",
		`{"schedule": {"every": "-1m"}}`:         "schedule.every must be a duration",
	} {
		_, err := FromJSON([]byte(body), noon)
		assert.ErrorContains(t, err, want, body)
	}
}

func FuzzAcceptedJSONSurvivesAsARecord(f *testing.F) {
	f.Add([]byte(failedRunJSON))
	f.Fuzz(func(t *testing.T, body []byte) {
		want, err := FromJSON(body, noon)
		if err != nil {
			require.False(t, strings.HasSuffix(err.Error(), "must be "), err)
			return
		}
		want.Job = "payout"
		r := record.New()
		want.CopyTo(r.Log)
		got, err := FromRecord(r, want.At)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestTailKeepsTheEndAndNoPartOfAWord(t *testing.T) {
	const line = "token=hunter2é\n"
	for _, lines := range []int{0, 1, MaxOutput / len(line), MaxOutput/len(line) + 1, MaxOutput} {
		var tail Tail
		for range lines {
			_, err := io.WriteString(&tail, line)
			require.NoError(t, err)
		}
		_, err := io.WriteString(&tail, "end")
		require.NoError(t, err)
		got := tail.String()
		assert.True(t, utf8.ValidString(got))
		assert.Equal(t, "end", strings.ReplaceAll(got, line, ""))
		assert.InDelta(t, min(lines*len(line), MaxOutput), len(got), float64(len(line)))
	}
}
