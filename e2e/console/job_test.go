package console

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

func startThreeJobs(t *testing.T, keys string) *site {
	s := newSite(t)
	s.configure(`connectors: {heartbeat: {%s jobs: [
  {name: backup, game: arena-eu, schedule: "0 3 * * 2", timezone: Europe/Berlin}, {name: backup, game: arena-us, every: 1h},
  {name: payout, game: arena-eu, every: 10m}]}}`, keys)
	s.Start()
	return s
}

func TestAJobsPageShowsItsScheduleTimesDaysAndRuns(t *testing.T) {
	s := startThreeJobs(t, "")
	checkIns := runs("backup", "..........x................x")
	for i := range checkIns {
		c := &checkIns[i]
		c.Host, c.Duration = fmt.Sprint("db-", 1+i%2), time.Duration(60+3*i+i*i%17)*time.Second
		if c.Status == checkin.Success {
			c.SetItems(int64(1200 + i))
			c.Output = "connected with password=hunter2hunter2\n<b>dumped</b> every table"
		}
	}
	s.checkIn(checkIns[:20]...)
	s.checkIn(checkin.CheckIn{Job: "backup", Game: game, Status: checkin.Missed})
	s.checkIn(checkIns[20:]...)
	s.checkIn(checkin.CheckIn{Job: "backup", Game: game, Status: checkin.Start, RunID: rand.Text(), Host: "db-1"})

	b := s.browse()
	b.emulate(1280, 1200, "light")
	b.visit("#/jobs/backup?game=" + game)
	for _, text := range []string{"at 03:00 on Tuesdays, Europe/Berlin", "on db-2", "took 2m 36s", "1,226 items", "exit status 1", "28 runs, 2 failed, 1 missed"} {
		assert.Contains(t, b.text(), text)
	}
	assert.Equal(t, 28, evaluate[int](b, `document.querySelectorAll('[data-key="Run times"] path:not(.hollow)').length`))

	assert.NotContains(t, b.text(), "connected with")
	b.clickAt(b.middleOf(".run:has(.good) summary"), 1)
	b.waitForRefresh()
	assert.Regexp(t, `connected with password=.*\n<b>dumped</b>`, b.text())
	assert.NotContains(t, b.text(), "hunter2")

	for _, width := range []int64{1280, 360} {
		for _, scheme := range []string{"light", "dark"} {
			b.emulate(width, 800, scheme)
			assert.Zero(t, evaluate[int](b, "document.documentElement.scrollWidth - document.documentElement.clientWidth"))
			b.photograph(fmt.Sprint("job-", width, "-", scheme))
		}
	}
}

func TestJobsAreListedPausedAndResumedByName(t *testing.T) {
	s := startThreeJobs(t, "")
	assert.Regexp(t, `payout +arena-eu +new +- +in \d+m +every 10 minutes`, s.jobwatch(0, "jobs"))
	assert.Contains(t, s.jobwatch(2, "pause", "backup"), "give its game (--game): one of arena-eu, arena-us")
	assert.Contains(t, s.jobwatch(2, "pause", "bakup"), `no job has the name "bakup"`)
	assert.Contains(t, s.jobwatch(0, "__complete", "pause", "backup", "--game", ""), "arena-eu\narena-us\n:4")
	assert.Equal(t, "Paused backup on arena-us.\n", s.jobwatch(0, "pause", "backup", "--game", "arena-us"))
	assert.JSONEq(t, `{"name": "payout"}`, s.jobwatch(0, "pause", "payout", "--json"))
	assert.Contains(t, s.jobwatch(0, "__complete", "resume", ""), "backup\npayout\n:4")
	s.jobwatch(0, "resume", "payout")

	paused := decode[[]console.Job](t, s.jobwatch(0, "jobs", "--state", "paused", "--json"))
	require.Len(t, paused, 1)
	assert.Equal(t, "arena-us", paused[0].Game)
	assert.Equal(t, paused, get[console.List[console.Job]](s, "jobs?q=backup&offset=1").Items)
}

func TestTheReportAddsUpRunsFromBeforeAndAfterAKill(t *testing.T) {
	s := startThreeJobs(t, "")
	s.checkIn(runs("payout", "..x")...)
	s.Kill()
	s.Start()
	s.checkIn(append(runs("payout", "."), runs("backup", ".")...)...)
	assert.Regexp(t, `Since \S+ 00:00 UTC.\s+JOB.*\npayout +arena-eu +4 +1 +0 +75% +42s +42s\nbackup +arena-eu +1 +0 +0 +100% +42s +42s\nbackup +arena-us +0 +0 +0 +- +- +-\n$`,
		s.jobwatch(0, "report", "arena"))

	report := decode[struct{ Jobs []consoleapi.JobTotals }](t, s.jobwatch(0, "report", "--since", "90d", "--json"))
	assert.Equal(t, console.Totals{Runs: 4, Failures: 1, SuccessRate: new(0.75), MedianSeconds: 42, LongestSeconds: 42}, report.Jobs[0].Totals)
	s.checkIn(runs("payout", "x")...)
	assert.Equal(t, "payout", get[consoleapi.Report](s, "report?q=arena&offset=2").Items[0].Name, "a job that fails keeps its page")
	assert.Contains(t, s.jobwatch(2, "report", "--since", "91d"), "within the last 90 days")
	assert.Contains(t, s.jobwatch(2, "report", "--since", "7"), "such as 7d")
}

func TestAFailingJobHasMetricsThoughTheCapIsReached(t *testing.T) {
	s := startThreeJobs(t, "max_job_metrics: 1,")
	s.pollNow()
	s.checkIn(runs("payout", ".x")...)
	families := s.Metrics()
	only := func(name, labels string) float64 {
		series := families["otelcol_heartbeat_"+name].GetMetric()
		require.Len(t, series, 1, name)
		assert.True(t, selects(labels, series[0]), "%v", series[0])
		return series[0].GetGauge().GetValue()
	}
	assert.InDelta(t, 1, only("job_state", `job_name="payout", game="arena-eu", state="failing"`), 0)
	assert.InDelta(t, 42, only("job_run_seconds", `job_name="payout"`), 0)
	assert.InDelta(t, time.Now().Unix(), only("job_last_success_seconds", `job_name="payout"`), 60)
	assert.InDelta(t, 3, only("jobs_without_metrics", ""), 0)
}

func TestAJobWithoutAGameIsKeptApartFromOthersOfItsName(t *testing.T) {
	s := newSite(t)
	s.configure(`connectors: {heartbeat: {jobs: [{name: backup}, {name: backup, game: arena-eu}]}}`)
	s.Start()
	s.checkIn(checkin.CheckIn{Job: "backup", Status: checkin.Failure, Output: "disk full"},
		checkin.CheckIn{Job: "backup", Game: game, Status: checkin.Failure, Output: "no route"})
	s.waitForRows("", 2, 0)

	b := s.browse()
	b.visit("#/jobs/backup?game=" + game)
	assert.Contains(t, b.text(), "no route")
	assert.NotContains(t, b.text(), "disk full")
	b.visit("#/jobs/backup")
	b.waitForText("disk full")
	assert.NotContains(t, b.text(), "no route")
	b.click("Silence")
	b.waitUntil("document.querySelector('.preview')")
	b.waitForTextIn(".preview", "It would cover 1 open incident")
	b.waitForTextIn(".preview", "disk full")
}
