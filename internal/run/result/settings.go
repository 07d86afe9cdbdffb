package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fptload/internal/record"
)

// Setting is one thing that a run was told, in words.
type Setting struct{ Name, Value string }

// Described lists the settings that bear on a run's numbers, leaving out those that were not set.
func (r *Run) Described() []Setting {
	s := &r.Settings
	all := []Setting{{"command", r.Command}, {"target", r.Target}, {"plan", s.Plan}, {"profile", string(s.Profile)}}
	if l := s.Limits; l.TTFB != 0 {
		const format = "connect %v, first frame %v, silence %v, turn %v, frame %d bytes, stream %d bytes, %d frames"
		limits := fmt.Sprintf(format, l.Connect, l.TTFB, l.Idle, l.Turn, l.FrameBytes, l.StreamBytes, l.Frames)
		all = append(all, Setting{"limits", limits})
	}
	var goals []string
	for _, t := range s.Thresholds {
		goals = append(goals, t.ID)
	}
	slices.Sort(goals)
	all = append(all, Setting{"thresholds", strings.Join(goals, "; ")})
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		all = append(all, Setting{"--" + name, s.Options[name]})
	}
	return slices.DeleteFunc(all, func(s Setting) bool { return s.Value == "" })
}

// Differences words each setting that is not the same in a and b. Seeds are meant to differ.
func Differences(a, b []Setting) (found []string) {
	first, second := quotedValues(a), quotedValues(b)
	seen := map[string]bool{}
	for _, s := range slices.Concat(a, b) {
		before := cmp.Or(first[s.Name], "not set")
		after := cmp.Or(second[s.Name], "not set")
		if before != after && !seen[s.Name] {
			found = append(found, fmt.Sprintf("%s: %s in the first, %s in the second", s.Name, before, after))
		}
		seen[s.Name] = true
	}
	return found
}

// quotedValues gives each setting's value by its name.
func quotedValues(settings []Setting) map[string]string {
	values := map[string]string{}
	for _, s := range settings {
		if s.Name == "target" { // one that we start is "name (address)", with a new port every time
			s.Value, _, _ = strings.Cut(s.Value, " (")
		}
		values[s.Name] = fmt.Sprintf("%q", s.Value)
	}
	return values
}

// OnFake reports whether the run tested one of our fakes, and so nothing of the user's.
func (r *Run) OnFake() bool { return strings.HasPrefix(r.Target, record.FakePrefix) }
