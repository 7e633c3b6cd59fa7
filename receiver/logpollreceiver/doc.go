//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package logpollreceiver polls a log API from a durable cursor, and emits each row once.
package logpollreceiver
