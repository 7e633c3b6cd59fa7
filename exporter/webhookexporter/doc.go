//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package webhookexporter delivers alerts to chat, pagers and any URL, from a durable outbox.
package webhookexporter
