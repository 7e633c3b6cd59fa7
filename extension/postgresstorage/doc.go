//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package postgresstorage keeps the collector's state in PostgreSQL, under a lease that lets one of
// several collectors run while the others stand by.
package postgresstorage
