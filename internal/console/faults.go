package console

import (
	"context"
	"time"
)

// A FaultSource remembers the faults of its incidents. It passes over those that it does not have.
type FaultSource interface {
	Episodes(ctx context.Context, faults []string) ([]Episode, error)
	// MarkFixed makes each of the incidents' faults regressed when it shows on another deployment.
	MarkFixed(context.Context, []Incident) error
}

// Episode is one incident of a fault. It is remembered for longer than the incident is kept.
type Episode struct {
	IncidentKey string    `json:"incidentKey"`
	FirstSeen   time.Time `json:"firstSeen,omitzero"`
	LatestSeen  time.Time `json:"latestSeen,omitzero"`
	Count       int64     `json:"count"`
	// Deployment is the one on which it began.
	Deployment string `json:"deployment,omitempty"`
	Told       bool   `json:"told"`
	// Fixed means that someone marked it so.
	Fixed bool `json:"fixed,omitempty"`
	// Joined is as in [Incident].
	Joined string `json:"-"`
}
