package console

import (
	"context"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// An Actor is an [IncidentSource] whose incidents people can act on.
type Actor interface {
	// Act applies an action to those of the keys that it has, and returns once that is stored.
	// To apply one twice is harmless.
	Act(ctx context.Context, keys []string, action alert.Action) error
}
