package experiment

import (
	"strings"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

func TestAnExperimentSaysWhichFlagsItDoesNotObey(t *testing.T) {
	e := Experiment{Profile: contract.EOS, Limits: contract.Limits{TTFB: 3 * time.Second}}
	limits := contract.DefaultLimits()
	if got := e.Overrides(contract.EOS, limits); got != nil {
		t.Errorf("with no flags: %q", got)
	}
	limits.TTFB = time.Minute
	limits.Idle = time.Minute
	got := e.Overrides(contract.Portal, limits)
	if len(got) != 2 || !strings.Contains(got[0], "--profile portal") || !strings.Contains(got[1], "--ttfb-timeout") {
		t.Errorf("%q", got)
	}
}
