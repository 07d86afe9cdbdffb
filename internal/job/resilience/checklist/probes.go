package checklist

import (
	"cmp"
	"fmt"
	"slices"

	"fptload/internal/record"
	"fptload/internal/target"
	"fptload/internal/wire/contract"
)

// A probe is one line of the checklist.
type probe struct {
	id string
	// rule gives the ids of the contract's rules that the probe tests, and what they mean.
	rule rule
	// stage orders the probes. The probes of one stage run in parallel.
	stage stage
	// turns returns the most turns that the probe sends.
	turns func(*session) int
	// missing, if set, says what the user must give for the probe to run, or is empty.
	missing func(*session) string
	run     func(*prober) outcome
	// amends says that the probe only adds to an earlier one of its id, which it can fail.
	amends bool
}

// A rule is the id of a rule of the contract, or of several, and what it says.
type rule struct{ id, meaning string }

func (r rule) label(check *record.Check) {
	check.Rule = r.id
	check.RuleMeaning = r.meaning
}

type stage int

const (
	// firstStage sends one plain turn. If that fails, the other probes would prove nothing.
	firstStage stage = iota
	// alone is for the context probe. If an agent shares one context between all threads, other
	// probes would overwrite the code word, and the agent would seem to have no context.
	alone
	// independent probes do not affect each other.
	independent
	// concurrent is for a probe that sends several turns at once by itself.
	concurrent
	// closing probes close turns early. That may harm an agent, so they run late.
	closing
	// afterClosing tests whether those closes harmed the agent.
	afterClosing
	// review probes send nothing. They read the turns of all the others.
	review
)

// The rules that more than one probe tests.
var (
	authRule        = rule{"E4", "both routes answer 401 when an agreed header is missing or wrong"}
	heartbeatRule   = rule{"L3", "the agent sends heartbeats, so that no silence reaches its time limit"}
	contextRule     = rule{"Q4", "the agent keeps each thread's context, also through a deploy"}
	idempotencyRule = rule{"Q5", "a finished runId gets its stored result, and is not run again"}
)

// probes is in the order of the checklist: the seven points of onboarding, then the rest.
var probes = []probe{
	{
		id: "endpoints", stage: firstStage, turns: fixed(1), run: endpoints,
		rule: rule{"E1, H1, H2", "/runs gives an event stream, and /health gives a usable status"},
	},
	{
		id: "auth", stage: closing, turns: twoPerCredential, run: auth, missing: noCredentials,
		rule: authRule,
	},
	{
		id: "first-frame", stage: review, turns: fixed(0), run: firstFrame,
		rule: rule{"L2", "the first frame or heartbeat arrives within its time limit"},
	},
	{
		id: "context", stage: alone, turns: fixed(2), run: keepsContext,
		rule: contextRule,
	},
	{
		id: "ending", stage: review, turns: fixed(0), run: ending,
		rule: rule{"S7, S8", "a turn ends with RUN_FINISHED or RUN_ERROR, and leaves nothing open"},
	},
	{
		id: "heartbeat", stage: independent, turns: fixed(1), run: heartbeat, missing: noSlowPrompt,
		rule: heartbeatRule,
	},
	{
		id: "heartbeat", stage: review, turns: fixed(0), run: anySilence, amends: true,
		rule: heartbeatRule,
	},
	{
		id: "idempotency", stage: independent, turns: fixed(4), run: idempotency,
		rule: idempotencyRule,
	},

	{
		id: "validation-turn", stage: closing, turns: fixed(1), run: validationTurn,
		rule: rule{"H3", "the operator's test turn gets a valid frame"},
	},
	{
		id: "empty-input", stage: independent, turns: fixed(1), run: emptyInput,
		rule: rule{"Q1", "a request's input can be empty"},
	},
	{
		id: "no-user", stage: independent, turns: fixed(1), run: noUser,
		rule: rule{"Q1", "a request's userId is optional"},
	},
	{
		id: "branches", stage: independent, turns: fixed(4), run: branches,
		rule: rule{"Q3", "a fork may carry history, and shares no later context with its thread"},
	},
	{
		id: "big-ids", stage: independent, turns: fixed(4), run: bigIDs,
		rule: rule{"Q2", "ids are strings, and are too large for a float"},
	},
	{
		id: "isolation", stage: concurrent, turns: fixed(2 * concurrentThreads), run: isolation,
		rule: rule{"Q4", "each thread has its own context"},
	},
	{
		id: "cancel", stage: afterClosing, turns: cancelTurns, run: cancel,
		rule: rule{"E6", "the Console cancels a turn by closing the connection"},
	},
	{
		id: "interrupts", stage: independent, turns: fixed(2), run: interrupts, missing: noInterruptPrompt,
		rule: rule{"I1, I2, I3", "the agent pauses with one valid interrupt, and continues at resume"},
	},
	{
		id: "attachments", stage: independent, turns: fixed(1), run: attachments, missing: noAttachment,
		rule: rule{"Q6", "the agent fetches each attachment, and keeps its link private"},
	},
	{
		id: "frames", stage: review, turns: fixed(0), run: frames,
		rule: rule{"S1 to S10", "the stream's frames are well formed and in order"},
	},
	{
		id: "egress", stage: review, turns: fixed(0), run: egress, missing: noAddress,
		rule: rule{"E2", "the Console connects only by https, to a public address"},
	},
}

// IDs lists the checks in their order.
func IDs() []string {
	ids := make([]string, len(probes))
	for i, p := range probes {
		ids[i] = p.id
	}
	return slices.Compact(ids)
}

// fixed counts n turns, whatever the options are.
func fixed(n int) func(*session) int {
	return func(*session) int { return n }
}

// twoPerCredential counts one turn without each agreed header, and one with a wrong value.
func twoPerCredential(s *session) int { return 2 * len(s.credentials()) }

func unless(given bool, missing string) string {
	if given {
		return ""
	}
	return missing
}

func noCredentials(s *session) string {
	return unless(len(s.credentials()) > 0, "give the agreed headers with -H 'Name: value'")
}

func noSlowPrompt(s *session) string {
	limits := cmp.Or(s.setup.Client.Limits, contract.DefaultLimits())
	return unless(s.SlowPrompt != "",
		fmt.Sprintf("give --slow-prompt, a request that keeps the agent working for over %v", limits.Heartbeat()))
}

func noInterruptPrompt(s *session) string {
	const missing = "give --interrupt-prompt, a request that makes the agent ask the user a question"
	return unless(s.InterruptPrompt != "", missing)
}

func noAttachment(s *session) string {
	return unless(s.AttachmentURL != "", "give --attachment-url, a link to a file that the agent can fetch")
}

// noAddress skips the advice on an address that we chose ourselves.
func noAddress(s *session) string {
	return unless(s.setup.Kind() == target.URL, "give --url, the address at which the agent is deployed")
}
