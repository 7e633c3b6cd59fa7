//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package alertconsoleextension serves the page and the API that show and control jobwatch, keeps
// its silences, and pings an outside monitor while all is well.
package alertconsoleextension
