package agenda

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAgreesWithAScanOfAllDeadlines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var agenda Agenda[int]
	model := map[int]time.Time{}
	for range 5000 {
		key, at := random.IntN(50), time.Unix(1+random.Int64N(100), 0)
		switch random.IntN(5) {
		case 0:
			agenda.Remove(key)
			delete(model, key)
		case 1:
			next := agenda.Next()
			due, ok := agenda.PopDue(at)
			require.Equal(t, len(model) > 0 && !next.After(at), ok)
			if ok {
				require.Equal(t, next, model[due])
				delete(model, due)
			}
		default:
			agenda.Set(key, at)
			model[key] = at
		}
		require.Equal(t, len(model), agenda.Len())
		require.Equal(t, Earliest(slices.Collect(maps.Values(model))...), agenda.Next())
	}
}

func TestEqualDeadlinesKeepTheirOrderAndTheZeroTimeRemoves(t *testing.T) {
	var agenda Agenda[string]
	at := time.Unix(1, 0)
	for _, key := range []string{"c", "a", "gone", "d", "b"} {
		agenda.Set(key, at)
	}
	agenda.Set("gone", time.Time{})
	var order []string
	for key, ok := agenda.PopDue(at); ok; key, ok = agenda.PopDue(at) {
		order = append(order, key)
	}
	assert.Equal(t, []string{"c", "a", "d", "b"}, order)
}

func TestDeadlinesOfAnyYearAreKeptToTheNanosecond(t *testing.T) {
	var agenda Agenda[int]
	deadlines := []time.Time{
		time.Time{}.Add(-1), time.Time{}.Add(1), time.Unix(0, 0).UTC(), time.Unix(0, 1).UTC(),
		time.Date(2263, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(300_000, 1, 1, 0, 0, 0, 999_999_999, time.UTC),
	}
	for key, at := range slices.Backward(deadlines) {
		agenda.Set(key, at)
	}
	for key, at := range deadlines {
		require.Equal(t, at, agenda.Next())
		assert.Empty(t, slices.Collect(agenda.Due(at.Add(-1), 10)))
		assert.Equal(t, []int{key}, slices.Collect(agenda.Due(at, 10)))
	}
}

func TestASteadyAgendaKeepsTheMonotonicReading(t *testing.T) {
	var agenda Steady[string]
	at := time.Now().Add(time.Hour)
	agenda.Set("a", at)

	next := agenda.Next()
	assert.NotEqual(t, next.Round(0).String(), next.String())
	assert.Zero(t, next.Sub(at))
	_, early := agenda.PopDue(at.Add(-1))
	_, due := agenda.PopDue(at)
	assert.False(t, early)
	assert.True(t, due)
	assert.Zero(t, agenda.Next())
}
