package incidentprocessor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/model/hold"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func start(t *testing.T, config string) *harness.Harness {
	return harness.Start(t, config, func(yaml string, next consumer.Logs) harness.Component {
		factory := NewFactory()
		config := factory.CreateDefaultConfig()
		require.NoError(t, configtest.Load(config, yaml))
		settings := processortest.NewNopSettings(factory.Type())
		settings.ID = component.NewID(factory.Type())
		p, err := factory.CreateLogs(t.Context(), settings, config, next)
		require.NoError(t, err)
		return p
	})
}

// newHost is the host of the generated lifecycle tests.
func newHost() component.Host { return storetest.NewHost() }

func run(t *testing.T, config string, test func(*testing.T, *harness.Harness)) {
	synctest.Test(t, func(t *testing.T) { test(t, start(t, config)) })
}

// line is a log record.
type line struct {
	at         time.Time
	severity   plog.SeverityNumber
	body       string
	attributes map[string]any
}

func failure(attributes ...string) line {
	l := line{at: time.Now(), severity: plog.SeverityNumberError, body: "connection timed out", attributes: map[string]any{
		record.UID: rand.Text(), record.Game: "arena", record.Job: "settle", record.ErrorType: "Timeout",
	}}
	return l.with(attributes...)
}

func (l line) with(attributes ...string) line {
	l.attributes = maps.Clone(l.attributes)
	for i := 0; i < len(attributes); i += 2 {
		l.attributes[attributes[i]] = attributes[i+1]
	}
	return l
}

func (l line) ago(d time.Duration) line { l.at = time.Now().Add(-d); return l }
func (l line) saying(body string) line  { l.body = body; return l }
func (l line) good() line               { l.severity = plog.SeverityNumberInfo; return l }
func (line) Stream() string             { return "" }

func (l line) CopyTo(log plog.LogRecord) {
	log.SetTimestamp(pcommon.NewTimestampFromTime(l.at))
	log.SetSeverityNumber(l.severity)
	log.Body().SetStr(l.body)
	_ = log.Attributes().FromRaw(l.attributes)
}

func times(n int, build func(i int) line) (batch []pending.Message) {
	for i := range n {
		batch = append(batch, build(i))
	}
	return batch
}

func failures(n int, attributes ...string) []pending.Message {
	return times(n, func(int) line { return failure(attributes...) })
}

func incidents(r *harness.Harness, state string) console.List[console.Incident] {
	return r.Component.(console.IncidentSource).Incidents(console.Query{State: state, Limit: 10})
}

const (
	firing   = "game_job_failure firing "
	resolved = "game_job_failure resolved "
)

func TestAnIncidentFiresRemindsAndResolves(t *testing.T) {
	run(t, "rules: [{repeat_interval: 20m, runbook: 'https://ops.example.invalid/{{ .job }}'}]", func(t *testing.T, r *harness.Harness) {
		page := failures(7, record.Job, "pay out")
		r.Send(page...)
		first := r.Expect(firing + "7")[0]
		assert.Equal(t, "pay out failed 7 times on arena: connection timed out", first.Summary)
		assert.Equal(t, "https://ops.example.invalid/pay%20out", first.Runbook)

		r.Send(page...)
		r.After(25 * time.Minute /* no reminder, as the count has not grown */)
		r.Send(failure(record.Job, "pay out").saying("disk full"))
		r.Expect(firing + "8")
		r.Send(failure(record.Job, "pay out").saying("disk still full"))
		r.After(20*time.Minute - time.Second)
		r.After(time.Second, firing+"9")

		last := r.After(10*time.Minute, resolved+"9")[0]
		assert.Equal(t, first.IncidentKey+":4", last.IdempotencyKey())
		assert.Equal(t, "disk still full", last.LatestError)

		r.Send(failure(record.Job, "pay out"))
		again := r.Expect(firing + "1")[0]
		assert.Equal(t, first.GroupKey, again.GroupKey)
		assert.NotEqual(t, first.IncidentKey, again.IncidentKey)
	})
}

func TestRecordsWithoutIDsCountOnceEach(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		identical := failures(3, record.UID, "")
		r.Send(identical...)
		r.Send(identical...)
		r.Crash(72 * time.Hour)
		r.Send(identical...)
		r.After(time.Hour, firing+"3", resolved+"3")
	})
}

func TestGroups(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		r.Send(
			failure(record.Game, "1", record.Job, "23"), failure(record.Game, "12", record.Job, "3"),
			failure(record.ErrorType, "").saying("match 17 timed out"), failure(record.ErrorType, "").saying("match 9001 timed out"),
			failure(record.ErrorType, "").saying("disk full"), failure().good(),
			checkin.CheckIn{Job: "settle", Status: checkin.Failure})
		r.Expect(firing+"1", firing+"1", firing+"2", firing+"1")
	})
}

func TestAGroupNamesOnlyTheJobThatAllItsFailuresShare(t *testing.T) {
	run(t, "rules: [{group_by: [region]}]", func(t *testing.T, r *harness.Harness) {
		r.Send(failure("region", "eu"), failure("region", "eu", record.Job, "other"))
		a := r.Expect(firing + "2")[0]
		assert.Equal(t, "arena: connection timed out", a.Summary)
		assert.Equal(t, map[string]string{"region": "eu"}, a.Labels)
	})
}

func TestConditionsDecideAndSeverityStandsInWhenTheyCannot(t *testing.T) {
	run(t, `rules: [{conditions: ['Substring(log.body, 0, 6) == "payout"']}]`, func(_ *testing.T, r *harness.Harness) {
		r.Send(failure().saying("login refused"), failure().good().saying("hi"))
		r.Expect()
		r.Send(failure().good().saying("payout late"), failure().saying("oh"))
		r.Expect(firing + "2")
	})
}

func TestDowntimeIsNotQuiet(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		r.Send(failure())
		opened := r.After(20*time.Minute, firing+"1")[0]
		r.Crash(3 * time.Hour)
		r.After(9 * time.Minute)
		assert.Equal(t, opened.IncidentKey, r.After(2*time.Minute, resolved+"1")[0].IncidentKey)
	})
}

func TestAPolledIncidentResolvesOnlyWhenAPollHasSeenTheQuiet(t *testing.T) {
	poll := func(status checkin.Status) checkin.CheckIn {
		return checkin.CheckIn{Job: "log_poll", Status: status, Poll: checkin.Poll{Source: "log_poll"}, Schedule: checkin.Schedule{Every: 10 * time.Minute}}
	}
	for name, end := range map[string]func(*harness.Harness){
		"a good poll": func(r *harness.Harness) { r.Send(poll(checkin.Success)) },
		"the poller stopped": func(r *harness.Harness) {
			r.Send(poll(checkin.Stop))
			r.After(59 * time.Second)
			time.Sleep(time.Second)
		},
		"the poller is gone": func(*harness.Harness) { time.Sleep(21 * time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "", func(t *testing.T, r *harness.Harness) {
				r.Send(failure(record.PollSource, "log_poll"), poll(checkin.Success))
				r.Expect(firing + "1")
				for range 12 {
					r.After(10 * time.Minute)
					r.Send(poll(checkin.Failure))
				}
				r.Crash(time.Hour)
				assert.Contains(t, incidents(r, "firing").Items[0].Note, "good poll")
				end(r)
				r.Expect(resolved + "1")
			})
		})
	}
}

func TestEditingARuleKeepsIncidentsAndRemovingOneResolvesItsOwn(t *testing.T) {
	run(t, "rules: [{name: a}, {name: b, severity: critical}]", func(t *testing.T, r *harness.Harness) {
		r.Send(failure())
		r.Expect("a firing 1", "b firing 1")
		r.Config = "rules: [{name: a, resolve_after: 1h, group_by: [job.name, game.name, error.class, service.name]}]"
		r.Restart(0)
		assert.Equal(t, alert.Critical, r.Expect("b resolved 1")[0].Severity)
		r.Send(failure())
		r.After(time.Hour, "a resolved 2")
	})
}

func TestAlertsWaitInOrderUntilTheyAreAccepted(t *testing.T) {
	run(t, "rules: [{resolve_after: 1s}]", func(t *testing.T, r *harness.Harness) {
		r.SetNext(func(plog.Logs) error { return errors.New("full") })
		r.Send(failure())
		r.After(time.Minute)
		r.Crash(0)
		r.SetNext(nil)
		assert.Equal(t, alert.Firing, r.After(time.Second, firing+"1", resolved+"1")[0].Status)
	})
}

func TestNothingIsAcknowledgedOrEmittedBeforeItIsStored(t *testing.T) {
	run(t, "", func(t *testing.T, r *harness.Harness) {
		batch := failures(2)
		r.Host.Fail(errors.New("disk full"))
		require.ErrorContains(t, r.Component.ConsumeLogs(t.Context(), harness.Batch(batch...)), "disk full")
		r.After(time.Minute)
		r.Host.Fail(nil)
		r.Send(batch...)
		r.After(time.Second, firing+"2")
	})
}

func TestGroupsPastTheCapAreOneIncidentThatSaysSo(t *testing.T) {
	run(t, "max_groups: 2", func(t *testing.T, r *harness.Harness) {
		r.Send(times(5, func(i int) line { return failure(record.Job, fmt.Sprint("job-", i)) })...)
		assert.Contains(t, r.Expect(firing+"1", firing+"1", "incident_overflow firing 3")[2].Summary, "max_groups")
	})
}

func TestOneRuleCannotStarveAnotherAndItsOverflowIsAsSevere(t *testing.T) {
	const config = `{max_groups: 4, rules: [
  {name: busy, threshold: {ratio: 0.5}},
  {name: urgent, severity: critical, runbook: 'https://ops.example.invalid/urgent'}]}`
	run(t, config, func(t *testing.T, r *harness.Harness) {
		r.Send(times(9, func(i int) line { return failure(record.Job, fmt.Sprint("job-", i)).good() })...)
		r.Send(times(3, func(i int) line { return failure(record.Job, fmt.Sprint("job-", i)) })...)
		overflow := r.Expect("urgent firing 1", "urgent firing 1", "incident_overflow firing 1")[2]
		assert.Equal(t, alert.Critical, overflow.Severity)
		assert.Equal(t, []string{"urgent", "https://ops.example.invalid/urgent"}, []string{overflow.Labels["rule"], overflow.Runbook})
	})
}

func TestAGroupUnderItsThresholdSaysWhatItLacks(t *testing.T) {
	run(t, "rules: [{threshold: {count: 5, window: 1m, players: 2}}]", func(t *testing.T, r *harness.Harness) {
		r.Send(failure().ago(90*time.Second), failure(record.Player, "7"), failure(record.Player, "7"))
		groups := r.Component.(console.GroupSource).Groups(console.Query{Limit: 10}).Items
		require.Len(t, groups, 1)
		assert.Equal(t, "its latest 1m0s has 2 failures and 1 player; the rule game_job_failure needs 5 failures and 2 players", groups[0].Shortfall)
	})
}

func TestOddDatesNeitherFreezeAWindowNorKeepAGroup(t *testing.T) {
	run(t, "rules: [{threshold: {count: 3, window: 1m}}]", func(t *testing.T, r *harness.Harness) {
		r.Send(failure().ago(-100*365*24*time.Hour), failure().ago(20*365*24*time.Hour), failure())
		r.Expect()
		r.Send(failure())
		assert.WithinDuration(t, time.Now(), r.Expect(firing + "3")[0].LatestSeen, 0)
		r.After(30*time.Minute, resolved+"3")
	})
}

func TestResolvedIncidentsLeaveAfterTheRetention(t *testing.T) {
	run(t, "retention: 2h", func(t *testing.T, r *harness.Harness) {
		r.Send(failure())
		time.Sleep(2 * time.Hour)
		r.Crash(0)
		assert.Equal(t, "connection timed out", incidents(r, "resolved").Items[0].LatestError)
		time.Sleep(31 * time.Minute)
		assert.Zero(t, incidents(r, "").Total)
	})
}

func TestPrivateValuesReachNeitherAlertsNorTheStore(t *testing.T) {
	run(t, "{player_attribute: hero, redaction: {patterns: ['GUILD-\\d+']}, rules: [{group_by: [hero, peer]}]}", func(t *testing.T, r *harness.Harness) {
		say := "Gandalf of GUILD-77 paid with token=hunter2hunter2"
		r.Send(failure("hero", "Gandalf", "peer", "203.0.113.9").saying(say), failure("hero", "Gandalf", "peer", "203.0.113.10").saying(say),
			alert.Alert{Type: "other", Status: alert.Firing, IncidentKey: "k", Version: 1, LatestError: "GUILD-77", TraceID: "GUILD-77", NodeNames: []string{"GUILD-77"}})
		r.Crash(0)
		r.Send(failure("hero", "Gandalf", "peer", "203.0.113.9"))
		shown := fmt.Sprint(r.Expect(firing+"1", firing+"1", "other firing 0"), incidents(r, ""))
		for _, private := range []string{"Gandalf", "GUILD-77", "hunter2", "203.0.113"} {
			assert.NotContains(t, shown, private)
			assert.False(t, r.Host.Holds(private), private)
		}
		assert.True(t, r.Host.Holds("paid with"))
	})
}

func TestErrorsFromASilenceAreListedOnceAndToldWhenTheyRecur(t *testing.T) {
	run(t, "rules: [{resolve_after: 3h}]", func(t *testing.T, r *harness.Harness) {
		r.Silence("settle", 10*time.Minute)
		r.Send(failure(), failure(record.ErrorType, "Full").saying("disk full"))
		r.After(time.Minute)
		assert.Equal(t, hold.Silenced, incidents(r, "firing").Items[0].Hold.Reason)
		r.Send(failure())
		list := r.After(90*time.Minute, "silence_ended firing 2")[0]
		assert.Equal(t, alert.Info, list.Severity)
		assert.Equal(t, "settle failed 2 times on arena: connection timed out\nsettle failed once on arena: disk full", list.LatestError)

		r.Crash(0)
		r.Send(failure().ago(85*time.Minute), failure(record.ErrorType, "PolledLate").ago(85*time.Minute))
		r.After(time.Minute, "silence_ended firing 1")
		r.Send(failure())
		r.Expect(firing + "4")
	})
}

func TestACriticalOrFatalErrorIsToldWhenItsSilenceEnds(t *testing.T) {
	for config, severity := range map[string]plog.SeverityNumber{"rules: [{severity: critical}]": plog.SeverityNumberError, "": plog.SeverityNumberFatal} {
		run(t, config, func(_ *testing.T, r *harness.Harness) {
			r.Silence("settle", 10*time.Minute)
			crash := failure()
			crash.severity = severity
			r.Send(crash)
			r.After(10*time.Minute - time.Second)
			r.After(time.Second, firing+"1")
		})
	}
}

func TestAnIncidentThatOutgrowsItsSilenceIsTold(t *testing.T) {
	run(t, "rules: [{resolve_after: 3h}]", func(_ *testing.T, r *harness.Harness) {
		r.SilenceWhere("deployment", "bad", time.Hour)
		r.Send(failure(record.Deployment, "bad"))
		r.After(time.Minute)
		r.Send(failure(record.Deployment, "bad"))
		r.After(time.Minute)
		r.Send(failure(record.Deployment, "fixed"))
		r.After(time.Minute, firing+"3")
		r.Send(failure(record.Deployment, "fixed"))
		r.Expect()
	})
}

func TestOneProcessorCannotBeInTwoPipelines(t *testing.T) {
	factory, host := NewFactory(), storetest.NewHost()
	settings := processortest.NewNopSettings(factory.Type())
	var errs []error
	for range 2 {
		p, err := factory.CreateLogs(t.Context(), settings, factory.CreateDefaultConfig(), consumertest.NewNop())
		require.NoError(t, err)
		errs = append(errs, p.Start(t.Context(), host))
		defer func() { assert.NoError(t, errors.Join(p.Shutdown(t.Context()), p.Shutdown(t.Context()))) }()
	}
	require.NoError(t, errs[0])
	assert.ErrorContains(t, errs[1], "two pipelines")
}

func TestAWrongConfigurationSaysWhyOnce(t *testing.T) {
	for config, want := range map[string]string{
		"role: leader":                                                   `role is "leader", and must be one of gateway, agent`,
		"role: agent":                                                    "player_key must be",
		"inhibit: [{hold: {job: a}}]":                                    "inhibit::0: while is missing",
		"inhibit: [{while: {job: a}, hold: {}}]":                         "hold is missing",
		"inhibit: [{while: {jbo: a}, hold: {job: b}}]":                   "did you mean job?",
		"inhibit: [{while: {job: a}, hold: {job: b}, equal: [gmae]}]":    "did you mean game?",
		"inhibit: [{while: {job: a}, hold: {job: b}, wait: 2h}]":         "wait is 2h0m0s",
		"inhibit: [{while: {job: a}, hold: {job: b}, wait: 30}]":         "must have a unit",
		"inhibit: [{while: {job: a}, holds: {job: b}}]":                  "holds is not a key",
		"rules: [{}, {}]":                                                `name is "game_job_failure"`,
		"rules: [{name: 'a b'}]":                                         `name is "a b"`,
		"rules: [{name: incident_overflow}]":                             `name is "incident_overflow"`,
		"checkin_interval: 2h":                                           "checkin_interval is 2h0m0s",
		"rules: [{severity: loud}]":                                      `"loud" is not one of`,
		"rules: [{treshold: {count: 2}}]":                                "treshold",
		"rules: [{threshold: {count: 0}}]":                               "count is 0, and must be at least 1",
		"rules: [{threshold: {ratio: 5}}]":                               "ratio is 5",
		"rules: [{threshold: {ratio: 0.1}, group_by: [error.class]}]":    "group_by has error.class",
		"rules: [{conditions: ['log.body ==']}]":                         "conditions: ",
		"rules: [{runbook: '{{ .jbo }}'}]":                               "runbook: ",
		"redaction: {patterns: ['(']}":                                   "patterns[0]",
		"rules: [{threshold: {window: 1s, for: 1h}, resolve_after: 1h}]": "for is 1h0m0s",
	} {
		err := configtest.Load(createDefaultConfig(), config)
		require.Error(t, err, config)
		assert.Equal(t, 1, strings.Count(err.Error(), want), "%s: %v", config, err)
		assert.NotRegexp(t, "settings|counting", err.Error(), "those are no keys")
	}
}

func TestFailingStorageIsNotQuiet(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		r.Send(failure())
		r.Host.Fail(errors.New("disk full"))
		time.Sleep(time.Hour)
		r.Host.Fail(nil)
		r.After(29*time.Minute, firing+"1")
		r.After(2*time.Minute, resolved+"1")
	})
}

func TestAClockThatIsSetBackFreezesNothing(t *testing.T) {
	var stored *storetest.Host
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(365 * 24 * time.Hour)
		r := start(t, "")
		r.Send(failure())
		stored = r.Host.Crash()
	})
	run(t, "rules: [{repeat_interval: 10m}]", func(t *testing.T, r *harness.Harness) {
		r.Stop()
		r.Host = stored
		r.Restart(0)
		r.After(time.Minute)
		r.Send(failure().ago(-time.Second).saying("after the step"))
		assert.Equal(t, "after the step", r.After(31*time.Minute, firing+"2", resolved+"2")[1].LatestError)
	})
}

func TestAnErrorTypeThatSpellsAFingerprintSharesItsGroup(t *testing.T) {
	run(t, "", func(_ *testing.T, r *harness.Harness) {
		r.Send(failure(record.ErrorType, ""))
		r.Send(failure(record.ErrorType, r.Expect(firing + "1")[0].ErrorClass))
		r.After(time.Hour, resolved+"2")
		r.Send(failure(record.ErrorType, ""))
		r.Expect(firing + "1")
	})
}
