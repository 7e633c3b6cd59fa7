package promise

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

var release = flag.String("release", "", "the collector of 0.1.0, with which to write "+upgradeFixture+" again")

// upgradeFixture has a store of 0.1.0, and beside it a [beforeUpgrade].
const (
	upgradeFixture = "testdata/0.1.0.zip"
	beforeFile     = "before.json"
)

type beforeUpgrade struct {
	StoppedAt time.Time
	// Open has the incidents that each destination had been told of.
	Open map[string][]message
}

var upgradeJobs = []string{"merged", "covered", "hidden", "silenced"}

const upgradeConfig = `
connectors::heartbeat::jobs: [{name: merged, game: arena, labels: {team: economy}}, {name: covered, game: arena}, {name: hidden, game: arena}, {name: silenced, game: arena}]
extensions::file_storage: {directory: %q}
`

func upgradeDestinations() (all, team, paged *destination) {
	return &destination{name: "all", format: plain}, &destination{name: "team", format: plain, keys: routeByTeam("economy")}, &destination{name: "pager", format: pager}
}

// troubles has errors that now get another group key, and each way in which 0.1.0 let one of a failed
// run and its errors stand for the other.
func troubles() []record {
	return []record{
		serverLogs("the lobby is full").with(pairs{"exception.type": "Error"}),
		serverLogs("the shard is gone").with(pairs{"deployment.environment.name": "production"}),
		serverLogs("request failed").with(pairs{"exception.message": "the bank is closed"}),
		serverLogs("save failed").with(pairs{"exception.type": "IOError", "exception.message": "disk is full", "deployment.environment.name": "production"}),
		jobLogs("merged", "ledger is corrupt"), jobFails("merged", "ledger is corrupt"),
		jobFails("covered", "index is stale"), jobLogs("covered", "index is stale"),
		jobLogs("hidden", "the cache is cold"), jobFails("hidden", "quota is spent"),
		jobFails("silenced", "backup is empty"),
	}
}

func TestAnUpgradeStrandsNoIncidentAndPagesNoneAgain(t *testing.T) {
	if *release != "" {
		writeUpgradeFixture(t)
	}
	for name, test := range map[string]struct {
		recurs bool
		news   []string
	}{
		"the errors have stopped": {false, []string{"quota is spent"}},
		"the errors go on":        {true, []string{"quota is spent", "the bank is closed", "disk is full"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, before := readUpgradeFixture(t)
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(before.StoppedAt) + 10*time.Second)
				all, team, paged := upgradeDestinations()
				w := startWorld(t, fmt.Sprintf(upgradeConfig, dir)+"service::extensions: [file_storage, network, alert_console]", all, team, paged)
				if test.recurs {
					w.sendEach(troubles()...)
				}
				time.Sleep(10 * time.Minute)

				// Only what 0.1.0 had kept from someone is told, under the key that its incident had.
				require.Len(t, team.firing(), 1)
				assert.Equal(t, "merged", team.firing()[0].Job)
				assert.Len(t, all.firing(), len(test.news))
				for _, news := range test.news {
					assert.Len(t, saying(news, all.firing()), 1, news)
				}
				for _, m := range slices.Concat(all.firing(), team.firing()) {
					assert.True(t, slices.ContainsFunc(before.Open[all.name], func(old message) bool { return old.IncidentKey == m.IncidentKey }), m)
				}
				assert.Equal(t, all.firing(), all.all(), "nothing has ended")

				time.Sleep(time.Until(before.StoppedAt.Add(time.Hour + time.Minute)))
				assert.Len(t, saying("backup is empty", all.firing()), 1, "its silence has ended")
				for _, job := range upgradeJobs {
					w.sendEach(checkIn(job, "success"))
				}
				time.Sleep(time.Hour)
				for _, d := range []*destination{all, team, paged} {
					assert.Empty(t, open(slices.Concat(before.Open[d.name], d.all())), d.name)
				}
			})
		})
	}
}

func readUpgradeFixture(t *testing.T) (dir string, before beforeUpgrade) {
	archive, err := zip.OpenReader(upgradeFixture)
	require.NoError(t, err)
	defer archive.Close()
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	data, err := os.ReadFile(filepath.Join(dir, beforeFile))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &before))
	return dir, before
}

const releaseConfig = `
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
processors: {incident: {}}
exporters:
  webhook/all: {url: %q}
  webhook/team: {url: %q, %s}
  webhook/pager: {url: %q, format: pagerduty, routing_key: R0UT1NGK3Y}
extensions::alert_console: {endpoint: %q}
service:
  extensions: [file_storage, alert_console]
  pipelines:
    logs/checkins: {receivers: [otlp], exporters: [heartbeat]}
    logs/alerts: {receivers: [otlp, heartbeat], processors: [incident], exporters: [webhook/all, webhook/team, webhook/pager]}`

func writeUpgradeFixture(t *testing.T) {
	all, team, paged := upgradeDestinations()
	all.t, team.t, paged.t = t, t, t
	otlp, console := testbed.FreeAddress(t), testbed.FreeAddress(t)
	old := testbed.NewCollector(t, "")
	old.Binary = *release
	old.Config = fmt.Sprintf(upgradeConfig, old.Data) +
		fmt.Sprintf(releaseConfig, otlp, testbed.Serve(t, all), testbed.Serve(t, team), team.keys, testbed.Serve(t, paged), console)
	old.Start()
	testbed.Post(t, "http://"+console+"/api/v1/silences", "application/json", []byte(`{"match": {"job": "silenced"}, "duration": "1h", "comment": "upgrade"}`))
	for _, r := range troubles() {
		r.at = time.Now()
		testbed.SendLogs(t, otlp, batchOf(t, r))
		time.Sleep(300 * time.Millisecond) // Nothing shows when an alert that is not sent has been dealt with.
	}
	old.Stop()
	require.Len(t, all.accepted(), 7)
	require.Empty(t, team.accepted())

	data, err := json.Marshal(beforeUpgrade{time.Now(), map[string][]message{all.name: open(all.accepted()), paged.name: open(paged.accepted())}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(old.Data, beforeFile), data, 0o600))
	file, err := os.Create(upgradeFixture)
	require.NoError(t, err)
	defer file.Close()
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(old.Data)))
	require.NoError(t, archive.Close())
}
