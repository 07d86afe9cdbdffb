package cli_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

func mergeLog(t *testing.T, log string) testkit.Result {
	cmd := testkit.Command(t, "merge", "-", "--json")
	cmd.Stdin = strings.NewReader(log)
	return testkit.Wait(t, cmd)
}

// passesButForOverlap reports whether every check passed, except that the shards did not run at the same time.
func passesButForOverlap(run *result.Run) bool {
	return !slices.ContainsFunc(run.Checks, func(c record.Check) bool {
		return c.Status != record.Pass && c.ID != "shards-together"
	})
}

// The shards run one after another. Each plan has 20 turns, and as many prompts.
func TestShardsSendWhatOneRunWould(t *testing.T) {
	t.Parallel()
	prompts := filepath.Join(t.TempDir(), "prompts.txt")
	var want []string
	for i := range 20 {
		want = append(want, fmt.Sprintf("câu %02d", i))
	}
	if err := folder.WriteFile(prompts, []byte(strings.Join(want, "\n"))); err != nil {
		t.Fatal(err)
	}
	for _, plan := range []string{
		"--vus 7 --iterations 20",
		"--vus 2 --iterations 20",
		"--rate 50 --duration 400ms",
		"--rate 99 --arrivals poisson --iterations 10 --turns 2",
	} {
		s := startStub(t, answerOK)
		merge := []string{"merge", "--json"}
		for i := 1; i <= 3; i++ {
			dir := filepath.Join(t.TempDir(), "out")
			args := []string{"run", "--url", s.url, "--prompts", prompts, "--out", dir, "--shard", fmt.Sprint(i, "/3")}
			testkit.Run(t, append(args, strings.Fields(plan)...)...)
			merge = append(merge, dir)
		}
		var inputs []string
		runs := map[string]bool{}
		threads := map[string]bool{}
		for _, r := range s.seen() {
			inputs = append(inputs, r.Input)
			runs[r.RunID] = true
			threads[r.ThreadID] = true
		}
		got := testkit.Run(t, merge...)
		whole, err := result.Parse("stdout", got.Stdout)
		if err != nil {
			t.Fatalf("%s: %+v", plan, got)
		}
		slices.Sort(inputs)
		if !slices.Equal(inputs, want) || len(runs) != 20 || int64(len(threads)) != whole.Iterations.Started {
			t.Errorf("%s: %d runIds and %d threadIds for %q", plan, len(runs), len(threads), inputs)
		}
		if got.Status != exitUnknown || !passesButForOverlap(whole) || whole.Turns.Good != 20 ||
			whole.Metrics[record.TTFB].Samples != 20 || strings.Contains(fmt.Sprint(whole.Warnings), "differ") {
			t.Errorf("%s: status %d, %+v, %+v, %q", plan, got.Status, whole.Turns, whole.Checks, whole.Warnings)
		}
	}
}

// The server answers nobody until all of a shard's users have come.
func TestShardsShareUsersOut(t *testing.T) {
	t.Parallel()
	for i, users := range []int64{3, 2, 2} {
		var came atomic.Int64
		all := make(chan struct{})
		s := startStub(t, func(n int, w http.ResponseWriter, r *http.Request) {
			if came.Add(1) == users {
				close(all)
			}
			select {
			case <-all:
				answerOK(n, w, r)
			case <-r.Context().Done():
			}
		})
		run, _ := loadRun(t, 0, "--url", s.url, "--vus", "7", "--iterations", "30", "--shard", fmt.Sprint(i+1, "/3"))
		if run.Generator.PeakOpen != users {
			t.Errorf("shard %d had %d streams at once, want %d", i+1, run.Generator.PeakOpen, users)
		}
	}
}

func TestMergeReadsPodsLogsFromStdin(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	logs := make([]string, 3)
	for i := range logs {
		got := testkit.Run(t, "run", "--url", s.url, "--vus", "3", "--iterations", "9",
			"--json", "--shard", fmt.Sprint(i+1, "/3"))
		for line := range strings.Lines(got.Stderr + got.Stdout) {
			logs[i] += fmt.Sprintf("[pod/fptload-%d-x7k2p/fptload] %s", i, line)
		}
	}
	for _, c := range []struct {
		log    string
		status int
		want   string
	}{
		{logs[2] + logs[0] + logs[1], 98, `"started":9,"good":9`}, // unknown: they ran one after another
		{logs[2] + logs[0] + logs[1], 98, "all 3 are here"},
		{logs[0] + logs[2], 98, "1 missing: 2/3"},
		{logs[0] + logs[1] + logs[1], 2, "shard 2/3 is repeated"},
		{logs[0] + logs[1][:len(logs[1])-100], 2, "not a whole run summary"},
		{"", 2, "stdin: holds no run summary"},
	} {
		if got := mergeLog(t, c.log); got.Status != c.status || !strings.Contains(got.Stdout+got.Stderr, c.want) {
			t.Errorf("want %d and %q, got %+v", c.status, c.want, got)
		}
	}
}

func TestShardsThatRunTogetherMergeToAPass(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	testkit.Binary(t) // it may take long to build
	startAt := time.Now().Add(5 * time.Second).Format(time.RFC3339)
	merge := []string{"merge"}
	var shards sync.WaitGroup
	for i := 1; i <= 2; i++ {
		dir := filepath.Join(t.TempDir(), "out")
		merge = append(merge, dir)
		shard := testkit.Command(t, "run", "--url", s.url, "--rate=10", "--duration=6s",
			fmt.Sprint("--shard=", i, "/2"), "--start-at", startAt, "--out", dir)
		shards.Go(func() { _ = shard.Run() }) // merge refuses the folder of a shard that did not run
	}
	shards.Wait()
	if got := testkit.Run(t, merge...); got.Status != 0 || len(s.seen()) != 60 {
		t.Errorf("%d turns, and %+v", len(s.seen()), got)
	}
}
