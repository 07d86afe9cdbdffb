package cli_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

// saveNights simulates 30 nights in dir, and returns their folders. The soak gets 3% slower a night in
// the last two weeks, and one experiment fails on every ninth night.
func saveNights(t *testing.T, dir string) (folders []string) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	goal, _ := record.ParseThreshold(record.DefaultThreshold)
	for night := range 30 {
		started := time.Date(2030, 1, 1+night, 2, 0, 0, 0, time.UTC)
		level := math.Pow(1.03, float64(max(night-15, 0))) * math.Exp(0.03*random.NormFloat64())
		soak := result.New("nightly", "an agent")
		soak.Name = "soak"
		soak.Settings.Thresholds = []record.Threshold{goal}
		collector := record.NewCollector(&soak.Facts)
		for range 200 {
			wait := contract.Span(800 * level * math.Exp(0.3*random.NormFloat64()) * float64(time.Millisecond))
			total := wait + contract.Span(2*time.Second)
			timings := contract.Timings{TTFB: wait / 40, FirstText: wait, Stream: total, Total: total}
			verdict := contract.Verdict{Outcome: contract.Success, Time: started, Timings: timings}
			collector.Turn(&record.Turn{Verdict: &verdict})
		}
		verdict.Decide(soak)

		run := result.New("nightly", "an agent")
		run.Started = started
		run.Settings.Tags = record.Tags{"commit": fmt.Sprintf("<%07x>", random.Uint32N(1<<28))}
		run.Parts = []*result.Run{soak}
		flaky := record.Check{ID: "reset", Status: record.Pass}
		if night%9 == 4 {
			flaky.Status = record.Fail
		}
		run.Own = []record.Check{{ID: "latency", Status: record.Pass}, flaky, {ID: "soak", Status: soak.Result}}
		verdict.Decide(run)
		folders = append(folders, filepath.Join(dir, fmt.Sprint("night-", night)))
		if err := folder.SaveSummary(folders[night], run); err != nil {
			t.Fatal(err)
		}
	}
	return folders
}

func TestATrendCatchesWhatNoComparisonOfTwoNightsDoes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	nights := saveNights(t, dir)
	if got := testkit.Run(t, "compare", nights[28], nights[29]); got.Status != exitPass {
		t.Errorf("the last two nights: %+v", got)
	}
	if got := testkit.Run(t, append([]string{"report", "--json"}, nights[:16]...)...); got.Status != exitPass {
		t.Errorf("the steady nights: %+v", got)
	}
	got := testkit.Run(t, append([]string{"report", "--markdown", "--out", dir}, nights...)...)
	for _, want := range []string{
		"## WORSE: A slow creep: the median wait for text (soak)",
		"| reset | 3 of 30 | ....F....",
	} {
		if got.Status != exitFail || !strings.Contains(got.Stdout, want) {
			t.Errorf("want %q, got %+v", want, got)
		}
	}
	page := runFile(t, dir, "trend.html")
	if !strings.Contains(page, "commit=&lt;") || strings.Count(page, `<i class="fail"`) != 3 {
		t.Errorf("the page lacks the tags or the three failures:\n%.3000s", page)
	}
}
