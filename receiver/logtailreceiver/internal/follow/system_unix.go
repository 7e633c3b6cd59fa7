//go:build unix

package follow

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// openFile does not wait for a writer, should the name have become that of a pipe.
func openFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func statPath(path string) (info, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	if err != nil {
		return info{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return infoOf(&stat), nil
}

func statFile(file *os.File) (info, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	if err != nil {
		return info{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	return infoOf(&stat), nil
}

func infoOf(stat *unix.Stat_t) info {
	return info{
		key:  Key{Device: uint64(stat.Dev), Inode: stat.Ino}, //nolint:unconvert // The type differs by system.
		size: stat.Size, modified: stat.Mtim.Nano(), regular: stat.Mode&unix.S_IFMT == unix.S_IFREG,
		touched: stat.Atim == stat.Mtim,
	}
}
