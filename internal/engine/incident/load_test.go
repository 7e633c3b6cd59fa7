package incident

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/clock"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/fleet"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// A rig is an engine that opens an incident at the second error, and the statuses of its alerts.
type rig struct {
	*Engine
	t        *testing.T
	now      time.Time
	statuses []alert.Status
}

func (r *rig) Add(m fleet.Message) { r.statuses = append(r.statuses, m.Alert.Status) }
func (*rig) Waiting(string) bool   { return false }

// start begins from snapshots of parts. Rows of later ones replace those of earlier ones.
func (r *rig) start(snapshots ...map[string][]byte) {
	config, rule, c := NewConfig(), counting.NewRule(), new(clock.Clock)
	rule.Threshold.Count = 2
	config.Counting.Rules = []counting.Rule{rule}
	var err error
	r.Engine, err = New(config, Surroundings{Out: r, Clock: c, Console: new(console.Link)})
	require.NoError(r.t, err)
	for _, parts := range snapshots {
		for name, data := range parts {
			require.NoError(r.t, r.parts[name].Replay(data))
		}
	}
	r.statuses = nil
	r.Resume(c.Resume(r.now))
}

func (r *rig) snapshot(names ...string) map[string][]byte {
	parts := map[string][]byte{}
	for _, name := range names {
		var buf bytes.Buffer
		require.NoError(r.t, r.parts[name].WriteSnapshot(&buf))
		parts[name] = buf.Bytes()
	}
	return parts
}

func (r *rig) fail(times int) {
	logs, records := record.NewBatch()
	for range times {
		records.AppendEmpty().SetSeverityNumber(plog.SeverityNumberError)
	}
	r.Consume(r.t.Context(), logs, r.now)
}

func (r *rig) wait(d time.Duration) {
	for end := r.now.Add(d); r.now.Before(end); r.now = r.now.Add(time.Second) {
		r.clock.Read(r.now)
		r.Tick(r.now)
	}
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)}
	r.start()
	return r
}

func TestAGroupIsToldAnewIfTheEndOfItsFormerIncidentWasUnreadable(t *testing.T) {
	r := newRig(t)
	r.fail(2)
	former := r.snapshot("incidents")
	r.wait(time.Hour)
	r.fail(2)
	require.Equal(t, []alert.Status{alert.Firing, alert.Resolved, alert.Firing}, r.statuses)

	r.start(former, r.snapshot("groups", "tallies", "incidents", "episodes"))
	r.wait(time.Minute)
	assert.Equal(t, []alert.Status{alert.Resolved, alert.Resolved, alert.Firing}, r.statuses)
	assert.EqualValues(t, 1, r.Stats().Open)
}

func TestAGroupKeepsItsIncidentIfItsBreachWasUnreadable(t *testing.T) {
	r := newRig(t)
	r.fail(1)
	unbreached := r.snapshot("groups", "tallies")
	r.fail(1)

	r.start(unbreached, r.snapshot("incidents", "episodes"))
	r.fail(2)
	r.wait(2 * time.Hour)
	assert.Equal(t, alert.Resolved, r.statuses[len(r.statuses)-1])
	assert.NotContains(t, r.statuses[:len(r.statuses)-1], alert.Resolved)
	assert.Zero(t, r.Stats().Open)
}
