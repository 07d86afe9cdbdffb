package workload

import (
	"testing"
	"time"
)

// percentAt is the growth allowed to a heap that has taken perSecondMiB for the last two seconds.
func percentAt(liveMiB, perSecondMiB uint64) int {
	start := time.Now()
	rate := fillRate{}.next(start, 1<<30).next(start.Add(2*time.Second), 1<<30+2*perSecondMiB<<20)
	return gcPercent(liveMiB<<20, rate)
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
	first := fillRate{}.next(time.Now(), 1<<30)
	if got := gcPercent(64<<20, first); got != 25 {
		t.Errorf("%d%%, want 25%%", got)
	}
}

func TestOneShortBurstDoesNotLetTheHeapGrowMore(t *testing.T) {
	start := time.Now()
	rate := fillRate{}.next(start, 0)
	for _, since := range []time.Duration{50 * time.Millisecond, time.Second} {
		rate = rate.next(start.Add(since), 16<<20)
		if got := gcPercent(200<<20, rate); got != 15 {
			t.Errorf("after %v: %d%%, want 15%%", since, got)
		}
	}
}
