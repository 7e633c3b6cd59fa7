package novelty

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// harness is a memory in a store, on a clock that the test moves.
type harness struct {
	t         *testing.T
	host      *storetest.Host
	state     *store.Store
	memory    *Memory
	now       time.Time
	incidents int
}

func start(t *testing.T) *harness {
	h := &harness{t: t, host: storetest.NewHost(), now: time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)}
	h.crash()
	return h
}

func (h *harness) crash() {
	h.host, h.memory = h.host.Crash(), new(Memory)
	h.state = storetest.Open(h.t, h.host, store.Layout{Version: 1, Parts: map[string]store.Part{"faults": h.memory}})
}

func (h *harness) pass(d time.Duration) { h.now = h.now.Add(d) }

func (h *harness) update(change func()) {
	h.t.Helper()
	require.NoError(h.t, h.state.Record(h.t.Context(), change))
}

func (h *harness) alert(fault string) alert.Alert {
	h.incidents++
	return alert.Alert{
		IncidentKey: "incident-" + strconv.Itoa(h.incidents), FaultKey: fault, Severity: alert.Error, FirstSeen: h.now, LatestSeen: h.now, Count: 1,
	}
}

// tell opens an incident and tells of it, in the current update.
func (h *harness) tell(a alert.Alert) alert.Alert {
	var v Verdict
	h.memory.Judge(&v, a, h.now)
	h.memory.Told(&v, a, h.now)
	v.Stamp(&a)
	return a
}

func (h *harness) fail(fault string) (a alert.Alert) {
	h.t.Helper()
	h.update(func() { a = h.tell(h.alert(fault)) })
	return a
}

func (h *harness) blobs() (count int) {
	for key := range h.host.Contents() {
		if strings.Contains(key, "/faults/") {
			count++
		}
	}
	return count
}

// neighbours returns n keys that share a bucket.
func neighbours(n int) (keys []string) {
	for i := 0; len(keys) < n; i++ {
		if key := strconv.Itoa(i); bucketOf(key) == 0 {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestAFaultIsKnownFor90DaysAfterItsLastEpisode(t *testing.T) {
	h := start(t)
	first := h.fail("a")
	assert.Equal(t, alert.New, first.Novelty)
	for range 2 {
		previous := h.now
		h.pass(Life)
		h.crash()
		again := h.fail("a")
		assert.Equal(t, alert.Recurring, again.Novelty)
		assert.Equal(t, []time.Time{first.FirstSeen, previous}, []time.Time{again.KnownSince, again.PreviousAt})
	}
	h.pass(Life + time.Second)
	forgotten := h.fail("a")
	assert.Equal(t, "New", forgotten.NoveltyText())
	assert.Equal(t, h.now, forgotten.KnownSince)
}

func TestTheWeekCountsMoreEpisodesThanAreKept(t *testing.T) {
	h := start(t)
	var last alert.Alert
	for range 10 * 24 {
		h.pass(time.Hour)
		last = h.fail("a")
	}
	assert.Equal(t, int64(6*24+13), last.TimesThisWeek, "six whole days, and this one until noon")
	blobs, err := h.state.ReadBlobs(t.Context(), bucketOf("a").blobKey())
	require.NoError(t, err)
	episodes := decodeBucket(blobs[0]).find("a").Episodes
	require.Len(t, episodes, MaxEpisodes)
	assert.Equal(t, last.IncidentKey, episodes[MaxEpisodes-1].Incident)
}

func TestAHigherSeverityIsNewOnce(t *testing.T) {
	h := start(t)
	var got []alert.Novelty
	for _, severity := range []alert.Severity{alert.Warning, alert.Warning, alert.Critical, alert.Critical, alert.Error} {
		a := h.alert("a")
		a.Severity = severity
		h.update(func() { got = append(got, h.tell(a).Novelty) })
	}
	assert.Equal(t, []alert.Novelty{alert.New, alert.Recurring, alert.New, alert.Recurring, alert.Recurring}, got)
}

func TestAnOlderDeploymentDoesNotUseUpAFix(t *testing.T) {
	h := start(t)
	failOn := func(deployment string) (got alert.Novelty) {
		a := h.alert("a")
		a.Deployment = deployment
		h.update(func() { got = h.tell(a).Novelty })
		return got
	}
	for _, deployment := range []string{"v1", "v2", "v3"} {
		failOn(deployment)
	}
	h.update(func() {
		require.NoError(t, h.memory.markFixed(console.Incident{Alert: alert.Alert{Deployment: "v3"}, Faults: []string{"a"}}, h.now))
	})
	h.crash()
	for _, deployment := range []string{"v1", "v2", "v3"} {
		assert.Equal(t, alert.Recurring, failOn(deployment), deployment)
	}
	assert.Equal(t, alert.Regressed, failOn("v4"))
}

func TestAFullBucketForgetsItsStalestFault(t *testing.T) {
	h, keys := start(t), neighbours(faultsPerBucket+1)
	for _, key := range append(keys[:faultsPerBucket:faultsPerBucket], keys[0], keys[faultsPerBucket]) {
		h.pass(time.Minute)
		h.fail(key)
	}
	assert.Equal(t, 1, h.blobs())
	assert.Equal(t, alert.Recurring, h.fail(keys[0]).Novelty)
	assert.Equal(t, alert.Recurring, h.fail(keys[2]).Novelty)
	assert.Equal(t, alert.New, h.fail(keys[1]).Novelty)
}

func TestForgottenFaultsLeaveStorageThoughNothingFailsAgain(t *testing.T) {
	h := start(t)
	h.update(func() {
		for i := range 1000 {
			h.tell(h.alert(strconv.Itoa(i)))
		}
	})
	h.pass(Life)
	h.fail("later")
	h.crash()
	for range buckets / bucketsPerSweep {
		h.pass(sweepInterval)
		h.update(func() { h.memory.Expire(h.now) })
	}
	assert.Equal(t, 1, h.blobs())
	h.crash()
	assert.False(t, h.memory.has(bucketOf("0")))
	assert.Equal(t, alert.Recurring, h.fail("later").Novelty)
}

func TestAStormCostsOneReadAndLeavesNothingOnTheHeap(t *testing.T) {
	h := start(t)
	storm := func(want alert.Novelty) (reads int) {
		before := h.host.Reads()
		h.update(func() {
			for i := range 1000 {
				h.memory.Expect(strconv.Itoa(i), h.now)
			}
		})
		for part := range 10 {
			h.update(func() {
				for i := range 100 {
					assert.Equal(t, want, h.tell(h.alert(strconv.Itoa(100*part+i))).Novelty)
				}
			})
		}
		assert.Nil(t, h.memory.loaded)
		assert.Nil(t, h.memory.expected)
		return h.host.Reads() - before
	}
	storm(alert.New)
	assert.Equal(t, 1, storm(alert.Recurring))
}

func TestAFaultInAnEmptyBucketCostsNoRead(t *testing.T) {
	h := start(t)
	before := h.host.Reads()
	h.fail("a")
	assert.Equal(t, before, h.host.Reads())
}

func TestWhatCannotBeReadIsNewAndIsNotOverwritten(t *testing.T) {
	h, keys := start(t), neighbours(2)
	h.fail(keys[0])
	h.fail("other")
	unreadable := errors.New("input/output error")
	h.host.FailReads(unreadable)
	before := h.host.Reads()
	h.update(func() {
		for _, key := range append(keys, "other") {
			assert.Equal(t, "New", h.tell(h.alert(key)).NoveltyText())
		}
		assert.ErrorIs(t, h.memory.markFixed(console.Incident{Faults: keys}, h.now), unreadable)
	})
	assert.Equal(t, before+1, h.host.Reads(), "a batch waits for storage once")

	h.host.FailReads(nil)
	assert.Equal(t, alert.Recurring, h.fail(keys[0]).Novelty)
}

func TestADamagedBucketIsNewOnce(t *testing.T) {
	for _, damage := range []string{"\xff", "\x81\xf6", "\x01"} {
		h, owner := start(t), storetest.Owner(storetest.NewHost())
		h.fail("a")
		client, err := h.host.GetClient(t.Context(), owner.Kind, owner.ID, "")
		require.NoError(t, err)
		require.NoError(t, client.Set(t.Context(), "blob/"+bucketOf("a").blobKey(), []byte(damage)))
		assert.Equal(t, alert.New, h.fail("a").Novelty)
		assert.Equal(t, alert.Recurring, h.fail("a").Novelty)
	}
}

func TestAnEpisodeInARefusedBatchIsStillKnown(t *testing.T) {
	h := start(t)
	h.host.FailWrite(1, false, errors.New("no space left on device"))
	require.Error(t, h.state.Record(t.Context(), func() { h.tell(h.alert("a")) }))
	assert.Equal(t, "2nd time this week", h.fail("a").NoveltyText())
	h.crash()
	assert.Equal(t, "3rd time this week", h.fail("a").NoveltyText())
}

func TestOnlyAnEmptyMemoryIsSeededAndOnlyWhatWasToldIsKnown(t *testing.T) {
	h := start(t)
	resolved := func(fault string, version int64, ago time.Duration) alert.Alert {
		a := h.alert(fault)
		a.Version, a.ResolvedAt = version, h.now.Add(-ago)
		return a
	}
	h.update(func() {
		h.memory.Seed(func() []alert.Alert {
			return []alert.Alert{resolved("told", 2, day), resolved("told", 2, 10*day), resolved("held", 0, day), resolved("old", 2, Life+day)}
		}, h.now)
	})
	h.crash()
	h.update(func() { h.memory.Seed(func() []alert.Alert { return []alert.Alert{resolved("late", 2, day)} }, h.now) })
	assert.Equal(t, "2nd time this week", h.fail("told").NoveltyText())
	for _, fault := range []string{"held", "old", "late"} {
		assert.Equal(t, alert.New, h.fail(fault).Novelty, fault)
	}
}
