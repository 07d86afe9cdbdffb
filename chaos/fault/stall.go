package fault

import "fptload/internal/base/spec"

// afterFrames is how much of a stream a gate lets through before it acts.
var afterFrames = spec.Setting{Name: "after", Default: "2", Unit: spec.Count, Most: "1000000"}

var stall = &kind{
	name:     "stall",
	summary:  "a stream goes silent for this long after so many frames, then resumes; hits open streams too",
	settings: []spec.Setting{{Name: "for", Default: "5s", Unit: spec.Duration, Least: "1ms"}, afterFrames},
	races:    Idle,
	gate: func(s Spec) GateFault {
		silence := s.duration("for")
		return func(t Turn) error {
			t.Hit()
			return sleep(t.Request.Context(), silence)
		}
	},
}
