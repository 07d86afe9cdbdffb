package fault

// afterFrames is how much of a stream a gate lets through before it acts.
var afterFrames = param{name: "after", preset: "2", unit: number, most: "1000000"}

var stall = &kind{
	name:    "stall",
	summary: "a stream goes silent for this long after so many frames, then resumes; hits open streams too",
	params:  []param{{name: "for", preset: "5s", unit: duration, least: "1ms", races: Idle}, afterFrames},
	gate: func(s Spec) GateFault {
		silence := s.duration("for")
		return func(t Turn) error {
			t.Hit()
			return sleep(t.Request.Context(), silence)
		}
	},
}
