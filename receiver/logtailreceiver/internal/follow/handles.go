package follow

import "os"

// MaxOpen is how many files are kept open. An open file can be finished even if it is deleted.
const MaxOpen = 512

// handles keeps the number of open files within [MaxOpen].
type handles struct {
	open   map[*File]struct{}
	uses   uint64
	closed func(*File)
}

func (h *handles) full() bool { return len(h.open) >= MaxOpen }

// add gives the file a handle, in place of any that it has.
func (h *handles) add(f *File, handle *os.File) {
	if f.handle != nil {
		_ = f.handle.Close()
	} else if h.full() {
		h.close(h.leastNeeded())
	}
	f.handle, h.open[f] = handle, struct{}{}
	h.use(f)
}

func (h *handles) use(f *File) {
	h.uses++
	f.usedAt = h.uses
}

// leastNeeded returns the file that has been idle longest. If all are behind it returns the latest
// used, so that the rest stay open until they are read to their ends.
func (h *handles) leastNeeded() *File {
	var idle, latest *File
	for f := range h.open {
		if f.Behind() == 0 && (idle == nil || f.usedAt < idle.usedAt) {
			idle = f
		}
		if latest == nil || f.usedAt > latest.usedAt {
			latest = f
		}
	}
	if idle != nil {
		return idle
	}
	return latest
}

func (h *handles) close(f *File) {
	if f.handle == nil {
		return
	}
	_ = f.handle.Close() // It was only read.
	f.handle = nil
	delete(h.open, f)
	h.closed(f)
}
