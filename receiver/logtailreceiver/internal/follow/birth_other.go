//go:build !linux

package follow

import "os"

// birthOf returns 0. NTFS and APFS do not give a new file the number of a deleted one.
func birthOf(*os.File) int64 { return 0 }
