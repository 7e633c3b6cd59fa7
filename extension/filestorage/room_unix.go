//go:build linux || darwin

package filestorage

import "golang.org/x/sys/unix"

// canGrow reports whether a file in the directory is known to have room for that many more bytes. Under a
// limit on the size of files, it is not.
func canGrow(directory string, bytes uint64) bool {
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit)
	if err != nil || limit.Cur != unix.RLIM_INFINITY {
		return false
	}
	var disk unix.Statfs_t
	err = unix.Statfs(directory, &disk)
	return err == nil && disk.Bavail*uint64(disk.Bsize) >= bytes
}
