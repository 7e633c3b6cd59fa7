//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package checkinreceiver takes jobs' check-ins over HTTP, as Healthchecks pings or as JSON, and
// acknowledges each once the pipeline has stored it.
package checkinreceiver
