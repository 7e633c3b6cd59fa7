package torture

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/odd"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

var oddTimes = []string{"9999-12-31T23:59:59-05:00", "0000-01-01T00:00:00+05:00", "9999-12-31T23:59:59Z", "2027-01-01T00:00:00+24:00"}

// oddRecords are mostly well formed where that decides how far they get, and odd everywhere else.
func oddRecords(t *testing.T, random *rand.Rand) plog.Logs {
	logs, records := record.NewBatch()
	for range 40 {
		job := odd.Pick(random, "a", "b", "c", odd.New[string](random))
		oddCheckIn(random, job).CopyTo(records.AppendEmpty())
		oddAlert(random, job).CopyTo(records.AppendEmpty())
		fleet.Message{Report: oddReport(t, random)}.CopyTo(records.AppendEmpty())
	}
	for _, log := range records.All() {
		for _, value := range log.Attributes().All() {
			_, err := time.Parse(time.RFC3339, value.Str())
			if err == nil && random.IntN(8) == 0 {
				value.SetStr(odd.Pick(random, oddTimes...))
			}
		}
		log.SetTimestamp(odd.Pick(random, pcommon.NewTimestampFromTime(time.Now()), odd.New[pcommon.Timestamp](random)))
	}
	return logs
}

func oddCheckIn(random *rand.Rand, job string) checkin.CheckIn {
	c := odd.New[checkin.CheckIn](random)
	c.ID, c.Job, c.Game = fmt.Sprint(random.Uint64()), odd.Pick(random, job, job, checkin.AgentJob), odd.Pick(random, "", "", c.Game)
	c.Status = odd.Pick(random, checkin.Start, checkin.Success, checkin.Failure, checkin.Failure, checkin.Missed, checkin.Overlap, checkin.Stop, c.Status)
	c.Poll = odd.Pick(random, checkin.Poll{}, checkin.Poll{}, c.Poll)
	long := time.Duration(1<<63 - 1)
	c.Schedule = odd.Pick(random, checkin.Schedule{}, checkin.Schedule{Cron: "* * * * *", Grace: long}, checkin.Schedule{Every: time.Second},
		checkin.Schedule{Every: long, Grace: long, MaxRuntime: long}, checkin.Schedule{Every: c.Schedule.Every}, c.Schedule)
	return c
}

func oddAlert(random *rand.Rand, job string) alert.Alert {
	a := odd.New[alert.Alert](random)
	a.Type, a.Job = odd.Pick(random, alert.TypeFailed, alert.TypeMissedFinish, a.Type), job
	a.Status = odd.Pick(random, alert.Firing, alert.Firing, alert.Resolved, a.Status)
	a.IncidentKey, a.Version = a.IncidentKey+fmt.Sprint(random.IntN(3)), odd.Pick(random, 1, 2, 3, a.Version)
	for _, at := range []*time.Time{&a.FirstSeen, &a.LatestSeen, &a.ScheduledAt, &a.RunStartedAt} {
		*at = odd.Pick(random, time.Now(), time.Unix(0, at.UnixNano()))
	}
	return a
}

func oddReport(t *testing.T, random *rand.Rand) []byte {
	summaries := odd.New[[]counting.Summary](random)
	for i := range summaries {
		summaries[i].Rule = odd.Pick(random, "game_job_failure", "game_job_failure", alert.TypeOverflow, summaries[i].Rule)
	}
	data, err := store.Marshal(map[string]any{
		"agent": odd.New[string](random), "node": odd.New[string](random), "run": odd.New[string](random),
		"number": odd.New[int64](random), "first": odd.New[int64](random), "summaries": summaries,
	})
	require.NoError(t, err)
	if random.IntN(4) == 0 {
		data[random.IntN(len(data))] = byte(random.Uint32())
	}
	return data
}

func getJSON(t *testing.T, address string, into any) {
	response, err := http.Get(address)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", address, body)
	require.NoError(t, json.Unmarshal(body, into), address)
}

// assertConsoleShowsAll reads every list of the console, and the page of each incident.
func assertConsoleShowsAll(t *testing.T, api string) {
	for _, path := range []string{"status", "jobs?limit=1000", "deliveries?limit=1000", "silences", "actions"} {
		getJSON(t, api+path, new(any))
	}
	var incidents struct{ Items []alert.Alert }
	getJSON(t, api+"incidents?limit=1000", &incidents)
	for _, incident := range incidents.Items {
		response, err := http.Get(api + "incidents/" + url.PathEscape(incident.IncidentKey))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Less(t, response.StatusCode, http.StatusInternalServerError)
	}
}

// This is seeded by -seed. Go's own fuzzing allows an input ten seconds, which restarts can pass.
func TestWhateverIsAcknowledgedSurvivesARestartAndIsShown(t *testing.T) {
	t.Parallel()
	w, _, api := harnessWithWebhook(t)
	random := rand.New(rand.NewPCG(*seed, 0))
	w.collector.Start()
	for range 5 {
		for range 5 {
			testbed.SendLogs(t, w.otlp, oddRecords(t, random))
		}
		assertConsoleShowsAll(t, api)
		w.collector.Crash()
		require.NotContains(t, w.collector.Log(), "could not be read, and are set aside")
		assertConsoleShowsAll(t, api)
	}
}

// editJournal lets edit change, in place, what each part has written to a store's file.
func editJournal(t *testing.T, file string, edit func(part string, written []byte)) {
	chunks := map[string][]byte{}
	editKeys(func(key, value []byte) []byte {
		if strings.HasPrefix(string(key), "journal/0") || strings.HasPrefix(string(key), "base/") {
			chunks[string(key)] = value
		}
		return value
	})(t, file)
	var journal []byte
	keys := slices.Sorted(maps.Keys(chunks))
	for _, key := range keys {
		journal = append(journal, chunks[key]...)
	}
	for rest := journal; len(rest) > 0; {
		body := rest[8:][:binary.LittleEndian.Uint32(rest)]
		part, written, _ := bytes.Cut(body, []byte{0})
		edit(string(part), written)
		binary.LittleEndian.PutUint32(rest[4:], crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
		rest = rest[8+len(body):]
	}
	for _, key := range keys {
		journal = journal[copy(chunks[key], journal):]
	}
	editKeys(func(key, value []byte) []byte {
		if chunk, ok := chunks[string(key)]; ok {
			return chunk
		}
		return value
	})(t, file)
}

func TestUnreadableRowsOfAnyPartStopNoStart(t *testing.T) {
	t.Parallel()
	archive, original := filepath.Join(t.TempDir(), "store.zip"), t.TempDir()
	writeStore(t, archive)
	unzip(t, archive, original)
	settle(t, original)
	files, err := os.ReadDir(original)
	require.NoError(t, err)
	for _, file := range files {
		parts := map[string]bool{}
		editJournal(t, filepath.Join(original, file.Name()), func(part string, _ []byte) { parts[part] = true })
		for lost := range parts {
			t.Run(file.Name()+lost, func(t *testing.T) {
				w, hook, api := harnessWithWebhook(t)
				require.NoError(t, os.CopyFS(w.collector.Data, os.DirFS(original)))
				editJournal(t, filepath.Join(w.collector.Data, file.Name()), func(part string, written []byte) {
					if part == lost {
						copy(written, bytes.Repeat([]byte{0xff}, len(written)))
					}
				})
				w.collector.Start()
				assertConsoleShowsAll(t, api)
				testbed.PostLogs(t, w.otlp, testbed.EncodeErrors(t, 7, 1, testbed.Timeouts(1)))
				testbed.Post(t, "http://"+w.checkin+"/ping/"+pingKey+"/backup/fail", "", nil)
				testbed.Post(t, "http://"+w.checkin+"/ping/"+pingKey+"/payout/fail", "", nil)
				testbed.Eventually(t, "a new failure is told", func() bool {
					require.False(t, w.collector.Exited())
					return slices.ContainsFunc(hook.Alerts(), func(a alert.Alert) bool { return a.Job == "payout" })
				})
				// Any bytes pass for the ids in "seen", and for the bits in "faults".
				if strings.HasPrefix(file.Name(), "processor") && lost != "seen" && lost != "faults" {
					hook.WaitFor(alert.TypeStoreLost, alert.Firing)
					hook.WaitFor("game_job_failure", alert.Resolved)
				}
			})
		}
	}
}

// The archive was written by 0.1.0, from check-ins scheduled in the years 10000 and -1.
func TestAStoreThatAReleaseLeftWithAnUnreadableYearOpens(t *testing.T) {
	t.Parallel()
	w, hook, api := harnessWithWebhook(t)
	unzip(t, "testdata/odd-year-0.1.0.zip", w.collector.Data)
	w.collector.Start()
	assertConsoleShowsAll(t, api)
	testbed.Post(t, "http://"+w.checkin+"/ping/"+pingKey+"/backup", "", nil)
	assert.Equal(t, "backup", hook.WaitFor(alert.TypeFailed, alert.Resolved).Job)
}

func TestDeletedStoreFilesAreToldOfAndLoseNothing(t *testing.T) {
	t.Parallel()
	w, hook, api := harnessWithWebhook(t)
	w.collector.Start()
	testbed.Post(t, "http://"+w.checkin+"/ping/"+pingKey+"/backup/fail?create=1", "", nil)
	firing := hook.WaitFor(alert.TypeFailed, alert.Firing)
	require.NoError(t, os.Rename(w.collector.Data, t.TempDir()+"/gone"))

	assert.Contains(t, hook.WaitFor(alert.TypeStoreLost, alert.Firing).LatestError, "was deleted")
	response, err := http.Get(strings.TrimSuffix(api, "api/v1/") + "healthz")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode)

	w.collector.Crash()
	testbed.Post(t, "http://"+w.checkin+"/ping/"+pingKey+"/backup", "", nil)
	assert.Equal(t, firing.IncidentKey, hook.WaitFor(alert.TypeFailed, alert.Resolved).IncidentKey)
}
