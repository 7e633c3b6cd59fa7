package filestorage

import (
	"fmt"
	"os"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// residentFileBytes returns how much of its mapped files the process has resident, or 0 if that is unknown.
func residentFileBytes() uint64 {
	var size, resident, ofFiles uint64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &resident, &ofFiles)
	return ofFiles * uint64(os.Getpagesize())
}

// releaseMapping lets go of the pages of the mapping that holds a byte, if that is a read-only view of a file.
func releaseMapping(inside *byte) {
	self, err := procfs.Self()
	if err != nil {
		return
	}
	mappings, _ := self.ProcMaps()
	address := uintptr(unsafe.Pointer(inside))
	for _, m := range mappings {
		if m.StartAddr <= address && address < m.EndAddr && m.Perms.Shared && !m.Perms.Write {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, unix.MADV_DONTNEED)
		}
	}
}
