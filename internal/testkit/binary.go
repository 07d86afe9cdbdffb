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

// build leaves the binary in the checkout's bin folder, where the go command
// finds it up to date for the next package's tests.
var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(Root(), "bin", "test", "fptload")
	cmd := exec.CommandContext(context.Background(), "go", "build", "-o", path, "./cmd/fptload")
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

// root is found before any test can change the working directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Root is the checkout's top folder.
func Root() string { return root }

// Binary is the path of a static fptload built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Environ is the environment without FPTLOAD_*, so that no test reaches someone's real agent.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FPTLOAD_") })
}

// Command prepares fptload to run in an empty folder. When the test ends it is
// interrupted, and killed if that does not stop it.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t), args...)
	cmd.Dir, cmd.Env = t.TempDir(), Environ()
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
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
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

// Await starts a prepared command, and gives the groups of pattern once its stdout and stderr together match it.
func Await(t testing.TB, cmd *exec.Cmd, pattern string) []string {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err != nil || cmd.Start() != nil {
		t.Fatal("cannot start", cmd.Args, err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	defer time.AfterFunc(time.Minute, func() { _ = out.Close() }).Stop()
	var seen strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		seen.WriteString(lines.Text() + "\n")
		if found := regexp.MustCompile(pattern).FindStringSubmatch(seen.String()); found != nil {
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

// Need returns the path of a program that a test cannot do without. Where it is
// missing the test is skipped, except in CI, which must skip nothing.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program+" is not installed")
	}
	return path
}

// Missing skips a test for the reason given, or fails it in CI.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	// go test shows a skip only with -v, so `make test` prints this file.
	if log, err := os.OpenFile(os.Getenv("SKIPPED_TESTS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintf(log, "skipped %s: %s\n", t.Name(), reason)
		_ = log.Close()
	}
	t.Skip(reason)
}
