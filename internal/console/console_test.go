package console_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

var noon = time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)

func TestTopIsTheStartOfTheSortedWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		limit, all := random.IntN(12), []int{}
		top := console.NewTop(limit, cmp.Compare[int])
		for range random.IntN(100) {
			all = append(all, random.IntN(40))
			top.Add(all[len(all)-1])
		}
		slices.Sort(all)
		got := top.Sorted()
		require.Equal(t, len(all), got.Total)
		require.Equal(t, all[:min(limit, len(all))], append([]int{}, got.Items...))
	}
}

func TestIncidentsAreOrderedOpenThenSevereThenNew(t *testing.T) {
	incident := func(status alert.Status, severity alert.Severity, began, resolved time.Time) *console.Incident {
		return &console.Incident{Alert: alert.Alert{Status: status, Severity: severity, FirstSeen: began, ResolvedAt: resolved}}
	}
	early, never := noon.Add(-time.Hour), time.Time{}
	want := []*console.Incident{
		incident(alert.Firing, alert.Critical, early, never),
		incident(alert.Firing, alert.Warning, noon, never),
		incident(alert.Firing, alert.Warning, early, never),
		incident(alert.Resolved, alert.Info, early, noon),
		incident(alert.Resolved, alert.Critical, early, early),
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, console.CompareIncidents)
	assert.Equal(t, want, got)
}
