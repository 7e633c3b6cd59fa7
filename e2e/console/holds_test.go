package console

import (
	"testing"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

func TestARowNamesItsHoldAndWhereItFailed(t *testing.T) {
	s := newSite(t)
	s.configure(`
connectors: {heartbeat: {jobs: [
  {name: postgres, game: arena-eu, labels: {team: storage}}, {name: payout, game: arena-eu}, {name: flaky, game: arena-eu, fail_after: 3}]}}
processors: {incident: {inhibit: [{while: {job: postgres}, hold: {job: payout}, equal: [game]}]}}
exporters: {webhook/lead: {url: "${env:ALERT_WEBHOOK}", escalate_after: 1h}}
service: {pipelines: {logs/alerts: {exporters: [webhook, webhook/lead]}}}`)
	s.Start()
	s.checkIn(checkin.CheckIn{Job: "postgres", Game: game, Host: "db-1", Status: checkin.Failure, Output: "disk is full"})
	s.hook.WaitFor(alert.TypeFailed, alert.Firing)
	s.endRun("payout", checkin.Failure, "connection refused")
	s.endRun("flaky", checkin.Failure, "try again")
	b := s.browse()
	b.waitForText("inhibited by its cause")
	b.waitForText("1 alert not yet due")
	b.photograph("holds")
	for _, shown := range []string{"tolerated", "not yet escalated to webhook/lead", "db-1", "team=storage"} {
		b.waitForTextIn(`[data-key="Open incidents"]`, shown)
	}
	b.visit("#/incidents?q=inhibited")
	b.waitForText("1–1 of 1")
	b.click("its cause")
	b.waitForTextIn("h1", "postgres failed")
	b.waitForTextIn("[data-key=Inhibits]", "1 incident")
}
