package workload

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Reading frames allocates nothing, so a large heap can be collected sooner than at Go's default of
// 100% growth, which saves memory. A small heap may grow by leastGrowth, or each few dozen TLS
// handshakes would start a collection.
const (
	growthPercent = 15
	leastGrowth   = 16 << 20
	// smallestHeap is Go's own: it treats a smaller heap as if it had this size.
	smallestHeap = 4 << 20
)

// tuneCollector sets the pace of garbage collection for a run without a script, unless GOGC sets it.
var tuneCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
})

// paceCollector sets the growth that suits the heap now, and runs again after the next collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}

func gcPercent(liveBytes uint64) int {
	return max(growthPercent, int(100*leastGrowth/max(liveBytes, smallestHeap)))
}
