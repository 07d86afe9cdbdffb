package history

import (
	"fmt"
	"net/http"
	"slices"

	"fptload/internal/record"
)

// This file asks whether the console works at all: do its requests succeed, and its turns end well?

const requestsID = "requests-succeed"

// optionalKinds are the operations that a console may answer with NoSuchRoute.
var optionalKinds = []Kind{OpRename, OpTitle, OpAudit, OpTrace}

// requestsSucceed judges each kind of request by itself, so that a broken route cannot hide among many reads.
func requestsSucceed(run *run, ops []Op, turns []*observed) record.Check {
	check := record.Check{ID: requestsID, Rule: "the console serves what a user may ask of it"}
	if lacks := unmet(run, []need{fullRecord, noFaults}); lacks != "" {
		check.Status = record.Skipped
		check.Detail = "needs " + lacks
		return check
	}
	if len(turns) == 0 {
		check.Detail = "no turn was started"
		return check
	}
	expected := map[*Op]bool{}
	for _, r := range turns {
		for _, op := range r.rightlyRefused() {
			expected[op] = true
		}
	}
	asked := map[Kind]int{}
	failed := map[Kind][]*Op{}
	total := 0
	onlyCredentials := true
	for i := range ops {
		op := &ops[i]
		if op.Kind == OpAgent || op.Kind == OpOther {
			continue
		}
		total++
		asked[op.Kind]++
		if run.failed(op) && !expected[op] {
			failed[op.Kind] = append(failed[op.Kind], op)
			onlyCredentials = onlyCredentials && op.HTTP == http.StatusUnauthorized
		}
	}
	share := func(kind Kind) float64 { return float64(len(failed[kind])) / float64(max(asked[kind], 1)) }
	worst := kinds[0]
	for _, kind := range kinds {
		if share(kind) > share(worst) {
			worst = kind
		}
	}
	check.Status = record.Pass
	check.Detail = fmt.Sprintf("all %d", total)
	if share(worst) == 0 {
		return check
	}
	check.Detail = fmt.Sprintf("%d of %d requests to %s failed, such as %s",
		len(failed[worst]), asked[worst], worst.Operation(), failed[worst][0].Summary())
	switch {
	case share(worst) <= toleratedShare:
		check.Warning = true
	case onlyCredentials:
		check.Status = record.Unknown
		check.Fix = "the credentials seem to have expired; use ones that last for the whole run"
	default:
		check.Status = record.Fail
	}
	return check
}

// failed reports whether the console did not serve a request, for no reason of ours.
func (r *run) failed(op *Op) bool {
	switch {
	case op.Outcome == OK, op.Quiet, op.Left:
		return false
	case op.Lost() && op.HTTP < http.StatusInternalServerError:
		return !r.pausedDuring(op.Start, op.End)
	}
	return !r.missing[op.Kind] || !slices.Contains(optionalKinds, op.Kind)
}

// rightlyRefused returns the requests that a correct console refuses: a second submit or answer,
// and an answer or a Stop that came too late.
func (r *observed) rightlyRefused() (ops []*Op) {
	var lastAwaiting, lastUnended Millis
	for _, read := range r.reads {
		if read.Stored.Status == Awaiting {
			lastAwaiting = read.Start
		}
		if !read.Stored.Ended() {
			lastUnended = read.Start
		}
	}
	ops = append(ops, r.chat.twins[:min(len(r.chat.twins), 2)]...)
	for _, op := range r.ops {
		lateAnswer := op.Kind == OpAnswer && (len(r.answers) > 0 || lastAwaiting < op.End)
		lateStop := op.Kind == OpStop && lastUnended < op.End
		if lateAnswer || lateStop {
			ops = append(ops, op)
		}
	}
	return slices.DeleteFunc(ops, func(op *Op) bool { return op.Lost() })
}

// turnsEndWell leaves it to liveTurnLives to say whether a driver was rightly taken for dead.
func turnsEndWell(run *run, r *observed) verdict {
	end := r.ended()
	if end == nil || end.Stored.Status == Cancelled {
		return held(false)
	}
	var account *Op
	outcome := ""
	if runs := end.Stored.RunIDs; len(runs) > 0 && r.runs[runs[len(runs)-1]] != nil {
		account = r.runs[runs[len(runs)-1]]
		outcome = account.Run.Outcome
	}
	if account == nil && run.Agent && r.start().GivesUp {
		outcome = "error"
	}
	succeeded := end.Stored.Status == Succeeded
	switch {
	case succeeded && outcome == "error":
		return broken("the agent gave up with RUN_ERROR, and the turn succeeded", end, account)
	case succeeded && outcome == "interrupt" && end.Stored.pauses() == 0:
		return broken("the agent paused for the user, and the turn succeeded with no pause", end, account)
	case succeeded || outcome == "error":
		return held(true)
	case r.start().Endless:
		return held(false) // it was meant to run into a deadline
	case run.pausedDuring(r.ops[0].Start, end.End):
		return held(false) // the console may share our process or our machine, and have stood still too
	case outcome != "" && end.Stored.Code != driverLost && !slices.Contains(agentsFault, end.Stored.Code):
		return broken("the agent finished well, and the turn is "+end.Stored.state(), end, account)
	}
	return doubtful("the turn is " + end.Stored.state() + ", and nothing shows that the console caused it")
}

// agentsFault are the codes with which a console rightly fails a run that the agent took to its end.
var agentsFault = []string{"LIMIT_EXCEEDED", "INTERRUPT_REJECTED"}
