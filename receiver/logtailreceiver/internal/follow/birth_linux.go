package follow

import (
	"os"

	"golang.org/x/sys/unix"
)

// birthOf returns when the file was made, or 0 if the file system does not say.
func birthOf(file *os.File) int64 {
	var stat unix.Statx_t
	err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
}
