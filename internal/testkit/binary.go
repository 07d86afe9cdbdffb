// Package testkit is what our tests and benchmarks share: the built binary and
// ways to run it as a user does.
package testkit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// build compiles fptload into the checkout's bin folder. The file stays there, so the tests of the
// next package need not link it again.
var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(Root(), "bin", "test", "fptload")
	cmd := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", path, "./cmd/fptload")
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

// root is found before any test can change the working directory.
var root = findRoot()

// findRoot looks for cmd/fptload and not for go.mod, because the checkout has more than one module.
func findRoot() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "fptload")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Root is the checkout's top folder.
func Root() string { return root }

// Binary is the path of a static fptload built from this checkout. It skips the test under -short.
func Binary(t testing.TB) string {
	t.Helper()
	Slow(t, "it runs the built binary")
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Environ is the environment without FPTLOAD_* and K6_*, so that no test gets someone's real agent or load.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "FPTLOAD_") || strings.HasPrefix(v, "K6_")
	})
}

// Command prepares fptload to run in an empty folder. When the test ends it is
// interrupted, and killed if that does not stop it.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = Environ()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Result is how a command ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Run runs fptload to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Wait(t, Command(t, args...))
}

// Wait runs a prepared command to its end.
func Wait(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Fake starts `fptload fake ARGS` until the test ends, and returns its base URL.
func Fake(t testing.TB, args ...string) string {
	t.Helper()
	return Serve(t, Command(t, append([]string{"fake"}, args...)...))
}

// Serve starts a prepared command, and returns the first line that it prints.
func Serve(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("%v printed no URL: %v\n%s", cmd.Args, cmd.Wait(), &stderr)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return strings.TrimSpace(line)
}

// Await starts a prepared command, and waits until its output (stdout and stderr together) matches
// pattern. It returns the pattern's groups.
func Await(t testing.TB, cmd *exec.Cmd, pattern string) []string {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	timeout := time.AfterFunc(time.Minute, func() { _ = out.Close() })
	defer timeout.Stop()

	wanted := regexp.MustCompile(pattern)
	var seen strings.Builder
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		seen.WriteString(lines.Text() + "\n")
		if found := wanted.FindStringSubmatch(seen.String()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return found[1:]
		}
	}
	t.Fatalf("%v printed nothing like %s:\n%s", cmd.Args, pattern, &seen)
	return nil
}

// Patterns for Await: the two URLs of `fake proxy --control`, and the address of --metrics-listen.
const (
	ProxyURLs      = `(?ms)^(http://\S+)$.*^(http://\S+)$`
	MetricsAddress = `metrics http://(\S+)/metrics`
)
