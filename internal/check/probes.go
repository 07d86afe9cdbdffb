package check

// A probe is one line of the checklist.
type probe struct {
	id, rule string
	// stage orders the probes. Those of one stage run side by side.
	stage stage
	// turns is the most that the probe sends.
	turns func(*session) int
	run   func(*asker) outcome
}

type stage int

const (
	gate    stage = iota // one plain turn, without which the rest would prove nothing
	memory               // alone, or a context shared by all threads would pass for no context
	variety              // independent turns
	crowd                // concurrent by itself
	closes               // these hang up, which may harm an agent, so they come late
	after                // judges what the hang-ups left
	review               // sends nothing, and reads the turns of all the others
)

// probes is in the order of the checklist: the seven points of onboarding, then the rest.
var probes = []probe{
	{"endpoints", "E1, H1, H2", gate, fixed(1), endpoints},
	{"auth", "E4", closes, func(s *session) int { return 2 * len(s.credentials()) }, auth},
	{"first-frame", "L2", review, fixed(0), firstFrame},
	{"context", "Q4", memory, fixed(2), keepsContext},
	{"ending", "S7, S8", review, fixed(0), ending},
	{"heartbeat", "L3", variety, given(1, func(o *Options) string { return o.SlowPrompt }), heartbeat},
	{"idempotency", "Q5", variety, fixed(4), idempotency},

	{"validation-turn", "H3", closes, fixed(1), validationTurn},
	{"empty-input", "Q1", variety, fixed(1), emptyInput},
	{"no-user", "Q1", variety, fixed(1), noUser},
	{"branches", "Q3", variety, fixed(4), branches},
	{"big-ids", "Q2", variety, fixed(4), bigIDs},
	{"isolation", "Q4", crowd, fixed(2 * crowdSize), isolation},
	{"cancel", "E6", after, fixed(len(hangUps) + 1), cancel},
	{"interrupts", "I1, I2, I3", variety, given(2, func(o *Options) string { return o.InterruptPrompt }), interrupts},
	{"attachments", "Q6", variety, given(1, func(o *Options) string { return o.AttachmentURL }), attachments},
	{"frames", "S1 to S10", review, fixed(0), frames},
	{"egress", "E2", review, fixed(0), egress},
}

// IDs lists the checks in their order.
func IDs() []string {
	ids := make([]string, len(probes))
	for i, p := range probes {
		ids[i] = p.id
	}
	return ids
}

func fixed(n int) func(*session) int { return func(*session) int { return n } }

// given is n turns when an option is set, and none otherwise.
func given(n int, option func(*Options) string) func(*session) int {
	return func(s *session) int {
		if option(&s.Options) == "" {
			return 0
		}
		return n
	}
}
