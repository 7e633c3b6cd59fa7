package history

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

const maxPoints = 32

// Chart is an incident's count over time, in points that move apart as the incident ages.
type Chart []console.Point

// With returns the chart with the count at now, if a point is due. It never changes the chart,
// which the console may be reading.
func (c Chart) With(now time.Time, count int64) Chart {
	if len(c) > 0 && now.Sub(c[len(c)-1].At) < max(time.Second, now.Sub(c[0].At)/maxPoints) {
		return c
	}
	if len(c) == maxPoints {
		thinned := make(Chart, 0, maxPoints/2)
		for pair := range slices.Chunk(c, 2) {
			thinned = append(thinned, pair[0])
		}
		c = thinned
	}
	return c.Until(now, count)
}

// Until returns the chart with a last point.
func (c Chart) Until(now time.Time, count int64) Chart {
	return append(slices.Clip(c), console.Point{At: now, Count: count})
}
