package capacity

import (
	"math/rand/v2"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// growths counts the steps, of 500, that are taken for a growing queue. Each has turns of widely varied length.
func growths(count int, slope float64) (n int) {
	random := rand.New(rand.NewPCG(3, 4))
	start := time.Unix(0, 0)
	const length = 100 * time.Second
	for range 500 {
		var turns record.Turns
		for i := range count {
			at := length * time.Duration(i) / time.Duration(count)
			wait := time.Duration(random.ExpFloat64()*float64(time.Second) + slope*float64(at))
			rest := time.Duration(random.ExpFloat64() * float64(20*time.Second))
			total := contract.Span(wait + rest)
			timings := contract.Timings{FirstText: contract.Span(wait), Stream: total, Total: total}
			good := contract.Verdict{Outcome: contract.Success, Time: start.Add(at), Timings: timings}
			turns = append(turns, &record.Turn{Verdict: &good})
		}
		if new(search).growingQueue(turns, start, start.Add(length), 0).kind != "" {
			n++
		}
	}
	return n
}

func TestGrowthIsToldFromChance(t *testing.T) {
	for _, turns := range []int{4, 24, 200} {
		if alarms := growths(turns, 0); alarms > 4 {
			t.Errorf("%d turns with no queue: %d false alarms in 500", turns, alarms)
		}
	}
	if seen := growths(24, 0.1); seen < 490 {
		t.Errorf("a rate 10%% over capacity was seen in only %d steps of 500", seen)
	}
}
