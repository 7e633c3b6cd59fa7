package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// Go lets the heap double between collections. The collector's is a few MiB, so a storm would
	// spend a third of its time collecting, while a large one would take twice the memory it needs.
	// The heap may instead grow by headroom, or by largePercent of what it has over largeHeap if that is more.
	headroom     = 32 << 20
	largeHeap    = 64 << 20
	largePercent = 40
	maxPercent   = 400
)

// GOGC overrides this, and GOMEMLIMIT applies as ever.
func init() {
	if os.Getenv("GOGC") == "" {
		paceCollections(struct{}{})
	}
}

// paceCollections runs again after each collection, which frees the object made here.
func paceCollections(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), paceCollections, struct{}{})
}

func gcPercent(live uint64) int {
	growth := max(headroom, (max(live, largeHeap)-largeHeap)*largePercent/100)
	return int(min(100*growth/max(live, 1), maxPercent))
}
