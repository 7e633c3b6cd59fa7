package filestorage

const (
	// maxGrowth is how much of a file may become resident before its pages are let go.
	maxGrowth = 6 << 20
	// keysPerLook is how many keys are used between looks at the resident size. Each maps 64 KiB or more.
	keysPerLook = 32
)

// mappedPages keeps bbolt's mapping of a file from adding all of that to the resident size. Pages that are let go
// stay in the kernel's cache, so using one again reads no disk.
type mappedPages struct {
	keys int // used since the last look
	// floor is the least that the process had resident of all its files, since this one's pages were let go.
	floor uint64
}

// noteUse calls release if it is time to.
func (p *mappedPages) noteUse(keys int, release func()) {
	p.keys += keys
	if p.keys < keysPerLook {
		return
	}
	p.keys = 0
	resident := residentFileBytes()
	p.floor = min(p.floor, resident)
	if resident-p.floor >= maxGrowth {
		release()
		p.floor = residentFileBytes()
	}
}
