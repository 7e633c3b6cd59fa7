package inhibition

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
)

func ofJob(pattern string) matcher.Unchecked {
	return matcher.Unchecked(matcher.Of(map[string]string{"job": pattern}))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// model takes incidents through an inhibitor as the lifecycle does, and knows what should be so by trying every pair.
type model struct {
	*Inhibitor
	t      *testing.T
	rules  []Rule
	open   map[string]alert.Alert
	told   map[string]bool
	heldBy map[string]string
	woken  []string
}

func (m *model) mayHold(cause, key string) bool {
	for above := cause; above != ""; above = m.heldBy[above] {
		if above == key {
			return false
		}
	}
	c, a := m.open[cause], m.open[key]
	return m.told[cause] && c.Severity.Compare(a.Severity) >= 0 && slices.ContainsFunc(m.rules, func(r Rule) bool {
		while, hold := r.matchers()
		areCausesOfOneJob := a.Job != "" && a.Job == c.Job && a.Game == c.Game && while.Matches(&a)
		return !areCausesOfOneJob && while.Matches(&c) && hold.Matches(&a) && (r.Equal == nil || c.Game != "" && c.Game == a.Game)
	})
}

func (m *model) review(key string) {
	a := m.open[key]
	found := m.Find(key, []alert.Alert{a}, a.Severity)
	if found.Cause != "" {
		require.True(m.t, m.mayHold(found.Cause, key))
		m.Hold(key, found.Cause)
		m.heldBy[key] = found.Cause
		return
	}
	for cause := range m.open {
		require.False(m.t, m.mayHold(cause, key), "%s was not found for %s", cause, key)
	}
	delete(m.heldBy, key)
	m.told[key] = true
	m.Offer(key, []alert.Alert{a}, a.Severity)
	m.Release(key)
}

func (m *model) end(key string) {
	m.Forget(key)
	delete(m.open, key)
	delete(m.told, key)
	delete(m.heldBy, key)
}

func (m *model) settle() {
	for len(m.woken) > 0 {
		key := m.woken[0]
		m.woken = m.woken[1:]
		m.review(key)
	}
	counts := map[string]int64{}
	for _, cause := range m.heldBy {
		require.Contains(m.t, m.open, cause, "what an ended cause held was not woken")
		counts[cause]++
	}
	for key := range m.open {
		require.Equal(m.t, counts[key], m.Count(key))
	}
}

func TestTheIndexAgreesWithTryingEveryPairAndKeepsNothing(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := &model{t: t, open: map[string]alert.Alert{}, told: map[string]bool{}, heldBy: map[string]string{}}
		for range 1 + random.IntN(4) {
			patterns := []string{"*", "db*", "db-1", "db-2", "app"}
			m.rules = append(m.rules, Rule{While: ofJob(pick(random, patterns...)), Hold: ofJob(pick(random, patterns...)), Equal: pick(random, nil, []string{"game"})})
		}
		m.Inhibitor = New(m.rules, func(key string) { m.woken = append(m.woken, key) })
		for range 100 {
			key := fmt.Sprint(random.IntN(10))
			_, isOpen := m.open[key]
			switch {
			case !isOpen:
				m.open[key] = alert.Alert{Job: pick(random, "db-1", "db-2", "app", ""), Game: pick(random, "eu", "us", ""), Severity: pick(random, severities[:]...)}
				m.review(key)
			case random.IntN(2) == 0:
				m.review(key)
			default:
				m.end(key)
			}
			m.settle()
		}
		for key := range m.open {
			m.end(key)
			m.settle()
		}
		require.Empty(t, m.nodes)
		for target := range m.index.byHold.Candidates(&alert.Alert{Job: "db-1"}) {
			require.Empty(t, target.shelves)
		}
	}
}

func TestMaskedValuesAreNotEqual(t *testing.T) {
	in := New([]Rule{{While: ofJob("db"), Hold: ofJob("app"), Equal: []string{"host"}}}, func(string) {})
	for host, held := range map[string]bool{"node-1": true, "[ip]": false, "pod-[id]": false} {
		in.Offer("cause", []alert.Alert{{Job: "db", Host: host}}, alert.Error)
		assert.Equal(t, held, in.Find("effect", []alert.Alert{{Job: "app", Host: host}}, alert.Error).Cause != "", host)
	}
}

func TestANewCauseTakesOnlyTheWaitingThatAreNoMoreSevere(t *testing.T) {
	var woken []string
	in := New([]Rule{{While: ofJob("db"), Hold: ofJob("*"), Wait: time.Minute}}, func(key string) { woken = append(woken, key) })
	for _, severity := range severities {
		in.Await(string(severity), []alert.Alert{{Job: "app"}}, severity)
	}
	assert.Zero(t, in.Find("cause", []alert.Alert{{Job: "db"}}, alert.Error).Wait, "a cause does not wait for one of its own kind")
	in.Offer("cause", []alert.Alert{{Job: "db"}}, alert.Error)
	assert.Equal(t, []string{"info", "warning", "error"}, woken)
}
