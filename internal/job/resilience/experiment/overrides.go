package experiment

import (
	"fmt"
	"time"

	"fptload/internal/wire/contract"
)

// Overrides words a warning for each flag that e does not obey because its file sets another value.
// Call it before Faster, which fills in the limits.
func (e *Experiment) Overrides(profile contract.Profile, limits contract.Limits) (warnings []string) {
	if e.Profile != "" && profile != "" && e.Profile != profile {
		warnings = append(warnings, fmt.Sprintf("%s is written for the profile %s, so it was judged by that "+
			"console's rules, and says nothing about --profile %s", e.Name, e.Profile, profile))
	}
	usual := contract.DefaultLimits()
	for _, limit := range []struct {
		flag              string
		own, given, usual time.Duration
	}{
		{"--connect-timeout", e.Limits.Connect, limits.Connect, usual.Connect},
		{"--ttfb-timeout", e.Limits.TTFB, limits.TTFB, usual.TTFB},
		{"--idle-timeout", e.Limits.Idle, limits.Idle, usual.Idle},
		{"--turn-timeout", e.Limits.Turn, limits.Turn, usual.Turn},
	} {
		changed := limit.given != 0 && limit.given != limit.usual
		if changed && limit.own != 0 && limit.own != limit.given {
			warnings = append(warnings, fmt.Sprintf("%s sets its own limit of %v, so %s %v did not apply",
				e.Name, limit.own, limit.flag, limit.given))
		}
	}
	return warnings
}
