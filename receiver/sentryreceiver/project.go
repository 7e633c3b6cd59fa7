package sentryreceiver

import (
	"cmp"
	"crypto/subtle"
	"strconv"

	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

// A project has its own limits, so that a flood through a public DSN leaves the others alone.
type project struct {
	protocol.Project
	key []byte

	limits map[protocol.Kind]*limiter
	memory *memory
	runs   runs
}

// projects has, by id, a project for each key.
type projects map[string][]*project

func newProjects(configs []ProjectConfig) projects {
	all := projects{}
	for _, c := range configs {
		id, limit := strconv.FormatInt(c.ID, 10), *cmp.Or(c.RateLimit, new(defaultRateLimit))
		all[id] = append(all[id], &project{
			Project: protocol.Project{
				ID: id, Game: c.Game, Service: c.Service, Environment: cmp.Or(c.Environment, defaultEnvironment),
				NoCheckIns: c.CheckIns != nil && !*c.CheckIns,
			},
			key: []byte(c.Key), memory: newMemory(),
			limits: map[protocol.Kind]*limiter{
				protocol.Event: newLimiter(limit), protocol.CheckIn: newLimiter(limit), protocol.Log: newLimiter(logsPerEvent * limit),
			},
		})
	}
	return all
}

// find returns the project of a DSN, or nil.
func (all projects) find(id, key string) *project {
	for _, p := range all[id] {
		if subtle.ConstantTimeCompare(p.key, []byte(key)) == 1 {
			return p
		}
	}
	return nil
}
