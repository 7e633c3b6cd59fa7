//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package heartbeatconnector turns check-ins, and their absence, into alerts about jobs.
package heartbeatconnector
