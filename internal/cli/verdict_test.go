package cli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fptload/fakes/model"
	"fptload/internal/target/link"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

func TestAFakeModelThatDiesIsNoFailureOfTheAgent(t *testing.T) {
	t.Parallel()
	a := startModelAgent(t, model.Config{}, func(a *modelAgent, input string) string {
		if a.turns.Load() == 10 {
			a.stopModel()
		}
		return relays(a, input)
	})
	run, _ := judged(t, 98, slices.Concat([]string{"run", "--iterations", "30"}, a.flags)...)
	if run.Turns.Codes[contract.GeneratorError] != 22 {
		t.Errorf("%+v", run.Turns)
	}
}

func TestTheFaultOfAKilledExperimentIsHealed(t *testing.T) {
	t.Parallel()
	a := startModelAgent(t, model.Config{Faults: []string{"slow=1ms,first=1"}}, relays)
	left, err := link.Connect(t.Context(), a.model, "")
	if err != nil {
		t.Fatal(err)
	}
	defer left.Close()
	if _, err := left.Inject(t.Context(), model.Fault{Spec: "error"}); err != nil {
		t.Fatal(err)
	}

	run, _ := judged(t, 0, slices.Concat([]string{"run", "--iterations", "3"}, a.flags)...)
	active, _ := left.ClearLeftovers(t.Context())
	if warnings := strings.Join(run.Warnings, " "); !strings.Contains(warnings, "slow=1ms") || len(active) != 1 {
		t.Errorf("the warnings are %q, and the faults %q", warnings, active)
	}
}

func TestANightHasALineForEachTurnThatTheAgentGot(t *testing.T) {
	t.Parallel()
	a := startModelAgent(t, model.Config{}, usesOwnModel)
	_, dir := judged(t, 99, "nightly", "--url", a.flags[1], "-H", "X-Key: s3cret-key", "--soak", "1s")
	if lines := strings.Count(runFile(t, dir, "turns.jsonl"), "\n"); int64(lines) != a.turns.Load() {
		t.Errorf("%d lines for %d turns", lines, a.turns.Load())
	}
}

func TestAnAdapterThatMapsNoEventProvesNothing(t *testing.T) {
	t.Parallel()
	own := filepath.Join(t.TempDir(), "console.js")
	testkit.Run(t, "init", own, "--from", "console-adapter")
	blind := tempFile(
		t,
		"blind.js",
		fmt.Sprintf("import own from %q; export default { ...own, event: () => [] };", own),
	)

	run, _ := judged(t, 98, "verify", "--adapter", blind, "--duration", "2s", "--settle", "4s", "--browsers", "2")
	if !hasUnknownCheck(run, "adapter") {
		t.Errorf("%+v", run.Checks)
	}
}
