package job

import "time"

// A job that opens FlapIncidents incidents within FlapWindow is flapping.
const (
	FlapIncidents = 3
	FlapWindow    = time.Hour
)
