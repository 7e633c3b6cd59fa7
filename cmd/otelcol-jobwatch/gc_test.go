package main

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestTheCollectionPaceFollowsTheHeap(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		t.Skip("unset GOGC, which overrides the pace")
	}
	reaches := func(what string, ok func(percent uint64) bool) {
		testbed.Eventually(t, what, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return ok(percent[0].Value.Uint64())
		})
	}
	large := make([]byte, 4*headroom)
	reaches("a large heap is held close", func(percent uint64) bool { return percent <= 25 })
	runtime.KeepAlive(large)
	reaches("a small heap has room", func(percent uint64) bool { return percent > 100 })
}
