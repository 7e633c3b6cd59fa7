package incidentprocessor

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/history"
	"github.com/jobwatch/jobwatch/internal/engine/lifecycle"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

func TestAFaultOnAnotherDeploymentIsNotNewThoughItsGroupIs(t *testing.T) {
	const config = playerKey + "rules: [{group_by: [job.name, error.class, service.version]}]"
	for name, sender := range map[string]func(*testing.T, *harness.Harness) *harness.Harness{
		"alone": func(_ *testing.T, h *harness.Harness) *harness.Harness { return h },
		"on a gateway": func(t *testing.T, h *harness.Harness) *harness.Harness {
			return (&network{gateway: h.Component}).agent(t, 0, config)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, config, func(t *testing.T, h *harness.Harness) {
				from := sender(t, h)
				tell := func(l line) alert.Alert {
					from.Send(l)
					return h.After(time.Minute, firing+"1")[0]
				}
				first, second := tell(failure(record.Deployment, "v1")), tell(failure(record.Deployment, "v2"))
				other := tell(failure(record.Deployment, "v2", record.ErrorType, "Refused"))
				assert.NotEqual(t, first.GroupKey, second.GroupKey)
				assert.Equal(t, first.FaultKey, second.FaultKey)
				assert.Equal(t, []string{"New in v1", "2nd time this week", "New in v2"}, []string{first.NoveltyText(), second.NoveltyText(), other.NoveltyText()})
			})
		})
	}
}

func TestAnUpgradeRemembersTheIncidentsThatHadResolved(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness.Harness) {
		h.Send(failure(record.Deployment, "v1"))
		ended := h.After(time.Hour, firing+"1", resolved+"1")[1]
		ended.FaultKey, ended.Novelty, ended.KnownSince, ended.FirstDeployment, ended.TimesThisWeek = "", "", time.Time{}, "", 0

		host, past := storetest.NewHost(), history.New(time.Hour, map[string]store.Part{})
		owner := storetest.Owner(host)
		owner.ID = component.NewID(NewFactory().Type())
		old, err := store.Open(t.Context(), host, owner, store.Layout{Version: 2, Parts: map[string]store.Part{"resolved": past}})
		require.NoError(t, err)
		require.NoError(t, old.Record(t.Context(), func() { past.Add(&lifecycle.Incident{}, console.Incident{Alert: ended}) }))
		h.Host = host
		h.Restart(time.Minute)

		h.Send(failure(record.Deployment, "v2"))
		again := h.Expect(firing + "1")[0]
		assert.Equal(t, []string{"2nd time this week", "v1"}, []string{again.NoveltyText(), again.FirstDeployment})
	})
}

func TestErrorsPastTheCapOnGroupsAreAlwaysNew(t *testing.T) {
	run(t, "max_groups: 1", func(t *testing.T, h *harness.Harness) {
		for round := range 2 {
			h.Send(failure())
			h.Alerts()
			h.Send(failure(record.Job, "job-"+strconv.Itoa(round)))
			assert.Equal(t, alert.New, h.Expect("incident_overflow firing 1")[0].Novelty)
			time.Sleep(time.Hour)
		}
	})
}

func TestErrorsThatTheSentryReceiverTurnedAwayAreAlwaysNew(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness.Harness) {
		for _, alertType := range []string{alert.TypeSentryLost, alert.TypeSentryLost, alert.TypeSentryRefused, alert.TypeSentryRefused} {
			h.Send(failure("event.name", alert.NoticeEventName, record.ErrorType, alertType))
			assert.Equal(t, alert.New, h.After(time.Hour, alertType+" firing 1", alertType+" resolved 1")[0].Novelty)
		}
	})
}

func TestMemoryIsReadOnceForABatchThatOpensIncidentsAndNeverForOtherRecords(t *testing.T) {
	run(t, "", func(t *testing.T, h *harness.Harness) {
		storm := func() (reads int) {
			before := h.Host.Reads()
			h.Send(times(500, func(i int) line { return failure(record.Job, "job-"+strconv.Itoa(i)) })...)
			return h.Host.Reads() - before
		}
		assert.Zero(t, storm())
		assert.Zero(t, storm())
		time.Sleep(time.Hour)
		require.Len(t, h.Alerts(), 1000)
		h.Crash(time.Second)
		assert.Equal(t, 1, storm())
		assert.Zero(t, storm())
		for _, a := range h.Alerts() {
			require.Equal(t, alert.Recurring, a.Novelty)
		}
	})
}
