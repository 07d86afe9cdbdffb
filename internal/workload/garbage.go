package workload

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Reading frames allocates nothing, so a large heap can be collected sooner than at Go's default of
// 100% growth, which saves memory.
const (
	growthPercent = 15
	// A small heap may grow by leastGrowth, or each few dozen TLS handshakes would start a collection.
	leastGrowth = 16 << 20
	// A heap that fills fast may grow by what it takes in leastGap, up to Go's default. Otherwise, in a
	// burst of handshakes, the collector would use the CPU that they need to connect in time.
	leastGap = 400 * time.Millisecond
	// smallestHeap is Go's own: it treats a smaller heap as if it had this size.
	smallestHeap = 4 << 20
)

// tuneCollector sets the pace of garbage collection for a run without a script, unless GOGC sets it.
var tuneCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paceCollector(readHeap())
	}
})

// heap is the state of the heap at one moment, in bytes.
type heap struct {
	at        time.Time
	live      uint64 // after the last collection
	allocated uint64 // since the process started
}

func readHeap() heap {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return heap{at: time.Now(), live: samples[0].Value.Uint64(), allocated: samples[1].Value.Uint64()}
}

// paceCollector sets the growth that suits the heap now, and runs again after the next collection.
func paceCollector(before heap) {
	now := readHeap()
	debug.SetGCPercent(gcPercent(before, now))
	runtime.AddCleanup(new([32]byte), paceCollector, now)
}

func gcPercent(before, now heap) int {
	live := float64(max(now.live, smallestHeap))
	elapsed := max(now.at.Sub(before.at), time.Millisecond)
	takenInGap := float64(now.allocated-before.allocated) * leastGap.Seconds() / elapsed.Seconds()
	growth := max(leastGrowth, min(takenInGap, live))
	return max(growthPercent, int(100*growth/live))
}
