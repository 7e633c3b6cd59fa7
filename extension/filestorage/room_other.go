//go:build !linux && !darwin

package filestorage

// canGrow is not known here.
func canGrow(string, uint64) bool { return false }
