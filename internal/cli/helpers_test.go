package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

const (
	exitPass        = 0
	exitUsage       = 2
	exitUnknown     = 98
	exitFail        = 99
	exitInterrupted = 130
)

// tempFile writes text to a file in a new folder, and returns its path.
func tempFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantUsageError checks that the command exits 2, with want in its message and nothing on stdout.
func wantUsageError(t *testing.T, want string, args ...string) {
	t.Helper()
	got := testkit.Run(t, args...)
	if got.Status != exitUsage || got.Stdout != "" || !strings.Contains(got.Stderr, want) {
		t.Errorf("%q: want status 2 and %q, got %+v", args, want, got)
	}
}

// hasUnknownCheck reports whether run has a check of this id, whose status is unknown.
func hasUnknownCheck(run *result.Run, id string) bool {
	return slices.ContainsFunc(checksWith(run, record.Unknown), func(c record.Check) bool { return c.ID == id })
}
