package history

import (
	"slices"
	"strings"
)

// A guarantee is one promise of the lifecycle, with the checker that judges a turn by it.
type guarantee struct {
	id    string
	rule  string
	check func(*run, *observed) verdict
	// requires are what a run must have for its turns to be judged at all.
	requires []need
	// needs are what makes a run test the guarantee. A run that lacks them may still happen to.
	needs []need
	// betweenBlocks says that only a request between two blocks of an answer tests the guarantee.
	// Without such answers it is unknown, not skipped: a console with a broken replay must not pass.
	betweenBlocks bool
	// tolerated is the share of turns that may miss a guarantee of timing, since machines are noisy.
	tolerated float64
}

// A need returns what the user must add to a run, or "" if the run has it.
type need func(*run) string

var (
	resumes = actions(Drop, TwoTabs, Dawdle, Reload)
	follows = actions(Watch, Drop, TwoTabs, Dawdle, Reload, Answer, Rename, Stop, Long, Hold, FollowUp)
	runIDs  = inAdapter(NoRunIDs)
	answers = inAdapter(string(OpAnswer), NoPauseID)
	stops   = inAdapter(string(OpStop))
	lists   = inAdapter(OpTitle.Operation())
)

// The checks of timing. They depend on how busy the machines are.
const (
	CheckLive = "text-arrives-live"
	CheckLag  = "lag-bounded"
)

var guarantees = []guarantee{
	{id: "blocks-ordered", rule: "T5: blocks come in rising order, each with its number as the event id",
		check: blocksOrdered, needs: []need{follows}},
	{id: "blocks-once", rule: "T6, T9: no block is stored or shown twice",
		check: blocksOnce, needs: []need{resumes}},
	{id: "blocks-none-lost", rule: "T9: a stream brings every block after its cursor",
		check: blocksNoneLost, needs: []need{resumes}, betweenBlocks: true},
	{id: "blocks-match-storage", rule: "T4: a block is shown as it is stored",
		check: blocksMatchStorage, needs: []need{follows}},
	{id: "blocks-match-agent", rule: "T4: the stored blocks are what the agent sent",
		check: blocksMatchAgent, needs: []need{fakeAgent, runIDs}},
	{id: "stored-before-sent", rule: "T2, T4: whatever a browser has seen is stored",
		check: storedBeforeSent, needs: []need{actions(Drop, Reload)}, betweenBlocks: true},
	{id: "streams-end", rule: "T9: the stream of a finished turn ends with its final status",
		check: streamsEnd, needs: []need{actions(Dawdle)}},
	{id: "agent-ran-once", rule: "T9: the agent is sent each run once",
		check: agentRanOnce, needs: []need{fakeAgent, runIDs}},
	{id: "answered-once", rule: "T13: a pause takes one answer, which starts one run",
		check: answeredOnce, requires: []need{answers}, needs: []need{actions(Answer), fakeAgent}},
	{id: "legal-states", rule: "T13: a turn makes only the changes of state that are allowed",
		check: legalStates},
	{id: "end-state-stays", rule: "T13: nothing changes once a turn has ended",
		check: endStateStays},
	{id: "turn-outlives-browser", rule: "T9: a turn goes on when its browser leaves",
		check: outlivesBrowser, needs: []need{actions(Leave, Drop, Reload)}},
	{id: "live-turn-lives", rule: "T9, T10: a driver is taken for dead only after a window of silence",
		check: liveTurnLives, needs: []need{resumes}},
	{id: "pause-waits", rule: "T10, T12: a pause is never timed out",
		check: pauseWaits, requires: []need{inAdapter(string(OpAnswer))},
		needs: []need{deadlines, slowAction(Hold), fakeAgent}},
	{id: "deadlines-kept", rule: "T11, T12: no turn stays running past its deadlines",
		check: deadlinesKept, needs: []need{deadlines, slowAction(Stall), fakeAgent}},
	{id: "stop-keeps-text", rule: "T13: Stop keeps what was written",
		check: stopKeepsText, requires: []need{stops}, needs: []need{actions(Stop), fakeAgent}},
	{id: "stop-reaches-agent", rule: "T13: Stop closes the connection to the agent",
		check: stopReachesAgent, requires: []need{stops}, needs: []need{actions(Stop), fakeAgent, runIDs}},
	{id: "audit-per-call", rule: "T7: each model call leaves one audit row",
		check: auditPerCall, requires: []need{inAdapter(string(OpAudit)), runIDs},
		needs: []need{route(OpAudit, "GET /turns/{id}/audit"), fakeAgent}},
	{id: "trace-per-tool", rule: "T7: each tool call leaves one trace row",
		check: tracePerTool, requires: []need{inAdapter(string(OpTrace))},
		needs: []need{route(OpTrace, "GET /turns/{id}/trace"), fakeAgent}},
	{id: "rename-wins", rule: "T3: the user's own title stays",
		check: renameWins, requires: []need{inAdapter(string(OpRename), OpTitle.Operation(), NoTitle)},
		needs: []need{actions(Rename), route(OpRename, "PATCH /conversations/{id}")}},
	{id: "turns-end-well", rule: "T4, T13: a turn succeeds or fails as the agent ended it",
		check: turnsEndWell, requires: []need{fullRecord, noFaults}},
	{id: "deltas-match-block", rule: "T4: the deltas of a block add up to its text",
		check: deltasMatchBlock, requires: []need{fullRecord}, needs: []need{follows}},
	{id: "one-final-event", rule: "T9: nothing follows the final event of a stream",
		check: oneFinalEvent, requires: []need{fullRecord}, needs: []need{follows}},
	{id: "history-keeps-turns", rule: "T2, T8: a conversation lists each of its turns once, oldest first",
		check: historyKeepsTurns, requires: []need{fullRecord, lists},
		needs: []need{route(OpTitle, "GET /conversations/{id}")}},
	{id: "submitted-once", rule: "T2: a message that is sent twice at once starts one turn",
		check: submittedOnce, requires: []need{fullRecord}, needs: []need{actions(DoubleSubmit)}},
	{id: "chats-private", rule: "a user cannot read another user's conversation",
		check: chatsPrivate, requires: []need{fullRecord, inAdapter("login", NoSecondUser)},
		needs: []need{actions(OtherUser)}},
	{id: CheckLive, rule: "T4, T9: text reaches the browser while the agent writes it",
		check: textArrivesLive, requires: []need{fullRecord, noFaults},
		needs: []need{actions(Watch, FollowUp, Answer)}, tolerated: 0.25},
	{id: CheckLag, rule: "T9: a browser waits no longer than --max-lag for what the console has been sent",
		check: lagBounded, requires: []need{fullRecord, noFaults}, needs: []need{follows}, tolerated: 0.05},
}

func fullRecord(run *run) string {
	if run.Adapter != "" {
		return ""
	}
	return "a new run; the release that saved this history did not record enough"
}

func noFaults(run *run) string {
	if !run.Faults {
		return ""
	}
	return "a run without --faults"
}

// inAdapter needs operations or fields that an adapter may leave out. It names the first that is missing.
func inAdapter(parts ...string) need {
	return func(run *run) string {
		i := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(run.Lacks, part) })
		switch {
		case i < 0:
			return ""
		case parts[i] == NoSecondUser:
			return "user 1 from the adapter's login (with the built-in routes, -e OTHER_USER_ID=N)"
		}
		return parts[i] + " in the adapter"
	}
}

func fakeAgent(run *run) string {
	if run.Agent {
		return ""
	}
	return "the fake agent behind the console, named with --agent"
}

func deadlines(run *run) string {
	if run.Deadlines.Known() {
		return ""
	}
	return "the console's clocks, given with --reader-window and --turn-timeout"
}

func actions(oneOf ...Action) need {
	return func(run *run) string {
		names := make([]string, len(oneOf))
		for i, a := range oneOf {
			if slices.Contains(run.Actions, a) {
				return ""
			}
			names[i] = string(a)
		}
		return "browsers with the action " + strings.Join(names, " or ")
	}
}

// slowAction needs an action that is left out of runs shorter than the console's timeouts.
func slowAction(a Action) need {
	return func(run *run) string {
		if slices.Contains(run.Actions, a) || !run.Deadlines.Known() {
			return ""
		}
		return "the action " + string(a) + ", which a --duration over " + run.Deadlines.All().String() + " includes"
	}
}

// route needs an operation that the console may turn out not to serve. name is the built-in route.
func route(kind Kind, name string) need {
	return func(run *run) string {
		if run.missing[kind] {
			return "the console to serve " + kind.Operation() + ", which the built-in routes do at " + name
		}
		return ""
	}
}
