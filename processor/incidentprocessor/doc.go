//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package incidentprocessor turns failures in log records into incidents, and emits their alerts.
package incidentprocessor
