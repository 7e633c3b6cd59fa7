//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package sentryreceiver takes errors, crashes, logs and cron check-ins from Sentry's SDKs, and
// acknowledges them once the pipeline has stored them.
package sentryreceiver
