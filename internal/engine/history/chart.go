package history

import (
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

const maxPoints = 32

// Chart is an incident's count over time, in points that move apart as the incident ages.
type Chart []point

type point struct {
	_     struct{} `cbor:",toarray"`
	At    time.Time
	Count int64
}

// With returns the chart with the count at now, if a point is due. The chart itself is not changed.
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
	return append(slices.Clip(c), point{At: now, Count: count})
}

// Until returns the chart as the console shows it, ending with the count at now.
func (c Chart) Until(now time.Time, count int64) []console.Point {
	return append(c.view(), console.Point{At: now, Count: count})
}

func (c Chart) view() (points []console.Point) {
	for _, p := range c {
		points = append(points, console.Point{At: p.At, Count: p.Count})
	}
	return points
}

func chartOf(points []console.Point) (c Chart) {
	for _, p := range points {
		c = append(c, point{At: p.At, Count: p.Count})
	}
	return c
}
