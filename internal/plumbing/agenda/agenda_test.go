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
