//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

// awaitSaved waits until the run folder holds a summary with a good turn.
func awaitSaved(t *testing.T, dir string) *result.Run {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if run, err := folder.Load(dir); err == nil && run.Turns.Good > 0 {
			return run
		}
	}
	t.Fatal("no run was saved in a minute")
	return nil
}

func TestARunSurvivesItsTerminalAndAKill(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := startStub(t, answerOK)
			cmd := testkit.Command(t, "run", "--url", s.url, "--rate=20", "--duration=2m", "--out=out")
			reader, writer, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Close()
			reader.Close() // nobody reads the output
			cmd.Stdout = writer
			cmd.Stderr = writer
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			dir := filepath.Join(cmd.Dir, "out")
			awaitSaved(t, dir)
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait() // the folder shows how it ended

			run := awaitSaved(t, dir)
			killed := signal == syscall.SIGKILL
			if run.Result != record.Unknown || run.Partial != killed || run.Interrupted == killed {
				t.Errorf("partial: %v, interrupted: %v, %+v", run.Partial, run.Interrupted, run.Checks)
			}
			if out := testkit.Run(t, "report", dir); out.Status != 0 {
				t.Errorf("%+v", out)
			}
		})
	}
}
