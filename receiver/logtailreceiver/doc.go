//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package logtailreceiver follows log files, and emits each of their records once.
package logtailreceiver
