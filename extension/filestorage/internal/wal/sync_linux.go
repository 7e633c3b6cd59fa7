package wal

import (
	"os"
	"syscall"
)

// syncData does not wait for the file's times to be written.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", syscall.Fdatasync(int(file.Fd())))
}
