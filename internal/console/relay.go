package console

// A Relay passes on the alerts of other sources, and may hold them.
type Relay interface {
	// Relayed returns, by key, its own view of those incidents that it has held, or that hold others.
	Relayed(keys []string) map[string]Incident
}
