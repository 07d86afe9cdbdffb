package folder

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

func turn(n int, outcome contract.Outcome, took time.Duration) *record.Turn {
	return &record.Turn{Input: "Xin chào", Number: 2, Verdict: &contract.Verdict{
		RunID: fmt.Sprint(n), Outcome: outcome, Time: time.Now(), Timings: contract.Timings{Total: contract.Span(took)},
	}}
}

func open(t *testing.T, dir string) *Journal {
	t.Helper()
	j := new(Journal)
	if err := j.Open(dir, result.New("run", "http://127.0.0.1")); err != nil {
		t.Fatal(err)
	}
	return j
}

func lines(t *testing.T, dir string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, TurnsFile))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func TestARunThatIsKilledHasItsTurnsSoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		j := open(t, dir)
		for step := range 2 { // the first engine closes, and the second goes on
			collector := record.NewCollector(record.NewFacts())
			j.Follow(collector)
			ended := turn(step, contract.Success, time.Second)
			collector.Turn(ended)
			j.TurnEnded(ended)
			if step == 0 {
				j.Release(collector)
			}
		}
		time.Sleep(saveEvery)
		synctest.Wait()

		run, err := Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		if !run.Partial || run.Result != record.Unknown || run.Turns.Good != 2 {
			t.Errorf("%+v", run)
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal([]byte(lines(t, dir)[1]), &fields); err != nil {
			t.Fatal(err)
		}
		for name := range strings.FieldsSeq("runId threadId startedAt outcome code good timings input turn") {
			if fields[name] == nil {
				t.Errorf("a line has no %s: %s", name, fields)
			}
		}

		j.Close(run)
		if files, _ := os.ReadDir(dir); len(files) != 3 { // with .gitignore
			t.Errorf("the folder holds %v", files)
		}
	})
}

func TestOnlyOneRunGetsAFolder(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	if err := new(Journal).Open(dir, result.New("run", "")); err == nil {
		t.Error("a second run got the folder")
	}
	if _, err := Load(dir); err != nil {
		t.Errorf("the refusal harmed the first run: %v", err)
	}
	first.Abandon()
	if files, _ := os.ReadDir(dir); len(files) != 0 {
		t.Errorf("an abandoned folder holds %v", files)
	}
}

func TestPastItsBoundTheFileKeepsTheFailedAndTheSlowest(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	j.turns.written = mostBytes
	j.TurnEnded(turn(-1, contract.Failed, 0))
	for n := range 2 * mostSlow {
		j.TurnEnded(turn(n, contract.Success, time.Duration(n)*time.Millisecond))
	}
	run := result.New("run", "")
	j.Close(run)

	kept := lines(t, dir)
	if len(kept) != 1+mostSlow || len(run.Warnings) != 1 {
		t.Fatalf("%d lines, and the warnings %q", len(kept), run.Warnings)
	}
	for at, id := range map[int]int{0: -1, 1: 2*mostSlow - 1, mostSlow: mostSlow} {
		if !strings.HasPrefix(kept[at], fmt.Sprintf(`{"runId":"%d"`, id)) {
			t.Errorf("line %d is %s", at, kept[at])
		}
	}
}
