package executor

import (
	"testing"
	"time"
)

func TestScatteredKeepsEachStagesCountAndHasRandomGaps(t *testing.T) {
	rates := Curve{Start: 100, Stages: []Stage{{10 * time.Second, 100}, {0, 300}, {10 * time.Second, 300}}}
	pacer := Scattered(rates, 1)
	var counts [2]int
	var last time.Duration
	long := 0
	for n := int64(0); ; n++ {
		at, more := pacer(n)
		if !more {
			break
		}
		if at < last {
			t.Fatalf("arrival %d comes before the one before it", n)
		}
		if at < 10*time.Second && at-last > 20*time.Millisecond {
			long++
		}
		counts[at/(10*time.Second)]++
		last = at
	}
	// Of random gaps, 1 in e² is over twice the mean.
	if counts != [2]int{1000, 3000} || long < 105 || long > 165 {
		t.Errorf("the stages have %v arrivals, and %d long gaps in the first", counts, long)
	}
}
