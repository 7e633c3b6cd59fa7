package novelty

import (
	"context"
	"fmt"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
)

// Runner guards a memory. A *runner.Runner is one.
type Runner interface {
	Update(ctx context.Context, change func(now time.Time) error) error
	ReadBlobs(ctx context.Context, keys ...string) ([][]byte, error)
}

// Source is the [console.FaultSource] of a component, which embeds it.
type Source struct {
	runner Runner
	memory *Memory
}

// NewSource returns the source for a memory that a runner guards.
func NewSource(runner Runner, memory *Memory) Source { return Source{runner, memory} }

// Episodes implements [console.FaultSource]. It holds up no update.
func (s Source) Episodes(ctx context.Context, faults []string) (episodes []console.Episode, err error) {
	keys := make([]string, len(faults))
	for i, key := range faults {
		keys[i] = bucketOf(key).blobKey()
	}
	blobs, err := s.runner.ReadBlobs(ctx, keys...)
	if err != nil {
		return nil, err
	}
	for i, key := range faults {
		f := decodeBucket(blobs[i]).find(key)
		if f == nil {
			continue
		}
		for _, e := range f.Episodes {
			episodes = append(episodes, console.Episode{
				IncidentKey: e.Incident, FirstSeen: timeOf(e.First), LatestSeen: timeOf(e.Last),
				Count: e.Count, Deployment: e.Deployment, Told: e.Told, Fixed: e.Fixed, Joined: e.Joined,
			})
		}
	}
	return episodes, nil
}

// MarkFixed implements [console.FaultSource].
func (s Source) MarkFixed(ctx context.Context, incidents []console.Incident) error {
	return s.runner.Update(ctx, func(now time.Time) error {
		for _, incident := range incidents {
			for _, key := range incident.Faults {
				s.memory.Expect(key, now)
			}
		}
		for _, incident := range incidents {
			if err := s.memory.markFixed(incident, now); err != nil {
				return fmt.Errorf("mark the fault as fixed: %w", err)
			}
		}
		return nil
	})
}

func (m *Memory) markFixed(incident console.Incident, now time.Time) error {
	for _, key := range incident.Faults {
		b, err := m.open(key, now)
		if err != nil {
			return err
		}
		if b.find(key) == nil {
			continue // It is another component's.
		}
		f := b.edit(key, now)
		f.touch(now)
		f.Fix = f.fixAfter(incident.Deployment)
		for _, known := range []string{incident.IncidentKey, incident.Joined} {
			if e := f.episode(known); e != nil {
				e.Fixed = true
			}
		}
	}
	return nil
}
