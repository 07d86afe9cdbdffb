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
	// The rate of filling is a mean over leastWindow or more, so that one short burst does not count as fast.
	leastWindow = time.Second
	// smallestHeap is Go's own: it treats a smaller heap as if it had this size.
	smallestHeap = 4 << 20
)

// tuneCollector sets the pace of garbage collection for a run without a script, unless GOGC sets it.
var tuneCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		paceCollector(fillRate{})
	}
})

// fillRate is how fast the heap filled in the last window.
type fillRate struct {
	bytesPerSecond float64
	windowEnd      time.Time
	allocated      uint64 // bytes, from the start of the process to windowEnd
}

// next ends the window that is open, if it is long enough.
func (r fillRate) next(now time.Time, allocated uint64) fillRate {
	window := now.Sub(r.windowEnd)
	if window < leastWindow {
		return r
	}
	return fillRate{float64(allocated-r.allocated) / window.Seconds(), now, allocated}
}

// paceCollector sets the growth that suits the heap now, and runs again after the next collection.
func paceCollector(rate fillRate) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/heap/allocs:bytes"},
	}
	metrics.Read(samples)
	// Go takes its percentage of the heap and the stacks together, and each stream has a stack.
	live := samples[0].Value.Uint64() + samples[1].Value.Uint64()
	allocated := samples[2].Value.Uint64()
	rate = rate.next(time.Now(), allocated)
	debug.SetGCPercent(gcPercent(live, rate))
	runtime.AddCleanup(new([32]byte), paceCollector, rate)
}

func gcPercent(liveBytes uint64, rate fillRate) int {
	live := float64(max(liveBytes, smallestHeap))
	takenInGap := rate.bytesPerSecond * leastGap.Seconds()
	growth := max(leastGrowth, min(takenInGap, live))
	return max(growthPercent, int(100*growth/live))
}
