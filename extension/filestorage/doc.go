//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package filestorage is contrib's file_storage, with these differences: it syncs by default, it gives a busy
// store a write-ahead log, and it acknowledges no write into a file that has been deleted or replaced.
package filestorage
