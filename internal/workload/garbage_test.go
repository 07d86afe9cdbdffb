package workload

import (
	"testing"
	"time"
)

// percentAt is the growth allowed to a heap that has taken perSecondMiB for the last two seconds.
func percentAt(liveMiB, perSecondMiB uint64) int {
	before := heap{at: time.Now(), allocated: 1 << 30}
	return gcPercent(before, heap{
		at:        before.at.Add(2 * time.Second),
		live:      liveMiB << 20,
		allocated: before.allocated + 2*perSecondMiB<<20,
	})
}

func TestASmallHeapMayGrowMoreThanALargeOne(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 400, 4: 400, 16: 100, 64: 25, 200: 15, 10_000: 15} {
		if got := percentAt(liveMiB, 0); got != want {
			t.Errorf("%d MiB: %d%%, want %d%%", liveMiB, got, want)
		}
	}
}

func TestAHeapThatFillsFastMayGrowMoreUpToGosDefault(t *testing.T) {
	for perSecondMiB, want := range map[uint64]int{10: 15, 125: 25, 250: 50, 500: 100, 5000: 100} {
		if got := percentAt(200, perSecondMiB); got != want {
			t.Errorf("%d MiB a second: %d%%, want %d%%", perSecondMiB, got, want)
		}
	}
}

func TestTheFirstPaceNeedsNoTimeToHavePassed(t *testing.T) {
	start := heap{at: time.Now(), live: 64 << 20}
	if got := gcPercent(start, start); got != 25 {
		t.Errorf("%d%%, want 25%%", got)
	}
}
