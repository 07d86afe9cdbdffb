package workload

import "testing"

func TestASmallHeapMayGrowMoreThanALargeOne(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 400, 4: 400, 16: 100, 64: 25, 200: 15, 10_000: 15} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("%d MiB: %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
