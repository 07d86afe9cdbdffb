//go:build unix

package cli_test

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"fptload/internal/run/folder"
	"fptload/internal/testkit"
)

func TestNoOutputOverwritesWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	url := startStub(t, answerOK).url
	_, saved := judged(t, 0, "run", "--url", url)
	theirs := tempFile(t, "junit.xml", "of the unit tests")
	prompts := tempFile(t, "chats.txt", "Chào")
	alias := filepath.Join(t.TempDir(), "alias.json")
	if err := os.Symlink(prompts, alias); err != nil {
		t.Fatal(err)
	}
	own := filepath.Join(t.TempDir(), "own")

	for _, flags := range [][]string{
		{"--out", filepath.Dir(theirs)},
		{"--summary-export", filepath.Join(saved, "summary.json")},
		{"--out", "json=" + filepath.Join(saved, "turns.jsonl")},
		{"--out", own, "--summary-export", filepath.Join(own, "summary.json")},
		{"--prompts", prompts, "--summary-export", alias},
	} {
		wantUsageError(t, "never overwritten", append([]string{"run", "--url", url}, flags...)...)
	}

	const script = `import { Agent } from 'k6/x/fptagent';
		export default function () { new Agent().conversation().send('Chào'); }
		export function handleSummary() { return { [__ENV.TO]: '{}' }; }`
	path := tempFile(t, "chat.js", script)
	for _, to := range []string{path, filepath.Join(saved, "summary.json")} {
		judged(t, 98, "run", path, "--url", url, "-e", "TO="+to)
	}
	usual := filepath.Join(t.TempDir(), "summary.json")
	for range 2 {
		judged(t, 0, "run", path, "--url", url, "-e", "TO="+usual)
	}

	if _, err := folder.Load(saved); err != nil {
		t.Error(err)
	}
	for file, want := range map[string]string{theirs: "of the unit tests", prompts: "Chào", path: script} {
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("%s now holds %q", file, got)
		}
	}
}

func TestAReaderThatLeavesAPipeHangsNothing(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "samples")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	go func() {
		if reader, err := os.Open(pipe); err == nil {
			_, _ = bufio.NewReader(reader).ReadString('\n')
			reader.Close()
		}
	}()

	run, _ := judged(t, 98, "run", "--url", startStub(t, answerOK).url, "-i", "500", "--out", "json="+pipe)
	if run.Turns.Good != 500 || !hasUnknownCheck(run, "samples-file") {
		t.Errorf("%d good turns, and the checks %+v", run.Turns.Good, run.Checks)
	}
}

func TestSavesDuringARunLeaveAFileWatcherAlone(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "run")
	summary := filepath.Join(dir, folder.SummaryFile)
	// The agent starts only if the file is already there.
	command := "test -s " + summary + " && " + agentCommand(t, "")
	cmd := testkit.Command(
		t,
		append([]string{"run", "--agent-cmd", command, "-d", "2m", "--out", dir}, quickModel...)...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })

	var first os.FileInfo
	for until := time.Now().Add(time.Minute); first == nil || first.Size() == 0; time.Sleep(10 * time.Millisecond) {
		first, _ = os.Stat(summary)
		if time.Now().After(until) {
			t.Fatal("no summary")
		}
	}
	awaitSaved(t, dir)
	if later, err := os.Stat(summary); err != nil || !later.ModTime().Equal(first.ModTime()) {
		t.Errorf("its time went from %v to %v; %v", first.ModTime(), later.ModTime(), err)
	}
}

func TestANightSavesEachLogWhenItsPartEnds(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "night")
	args := []string{"nightly", "repeat-run", "--agent-cmd", "echo the clue; " + agentCommand(t, ""), "--out", dir}
	cmd := testkit.Command(t, append(args, quickModel...)...)
	testkit.Await(t, cmd, "repeat-run in")
	_ = cmd.Process.Kill()

	if log := runFile(t, dir, "experiments/repeat-run/agent.log"); !strings.Contains(log, "the clue") {
		t.Errorf("the log: %q", log)
	}
}
