//go:build !linux

package filestorage

// Elsewhere, mapped pages are left to the kernel.

func residentFileBytes() uint64 { return 0 }

func releaseMapping(*byte) {}
