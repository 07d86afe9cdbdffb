package history

import (
	"fmt"
	"slices"
	"strings"
)

// hasCode lists the states, and says which of them may carry an error code (T13).
var hasCode = map[string]bool{
	Running:    false,
	Awaiting:   false,
	Succeeded:  false,
	Cancelled:  false,
	TurnFailed: true,
	TimedOut:   true,
}

func legalStates(_ *run, r *observed) verdict {
	stop := r.first(OpStop, OK)
	for _, read := range r.reads {
		s := read.Stored
		coded, known := hasCode[s.Status]
		switch {
		case !known:
			return broken(quote(s.Status)+" is not a state", read)
		case !coded && s.Code != "":
			return broken("the turn is "+s.Status+" with the code "+quote(s.Code), read)
		case s.Status == Awaiting && (len(s.Blocks) == 0 || s.Blocks[len(s.Blocks)-1].Kind != "pause"):
			return broken("the turn is awaiting, and its last block is not a pause", read)
		case slices.Contains([]string{Running, Succeeded, TurnFailed}, s.Status) && r.unanswered(read):
			return broken("the turn went from awaiting to "+s.Status+" with no answer", read)
		case stop != nil && read.Start > stop.End && !s.Ended():
			return broken("the turn is still "+s.Status+" after Stop", stop, read)
		}
	}
	return held(r.ended() != nil)
}

func endStateStays(_ *run, r *observed) (v verdict) {
	end := r.ended()
	seen := r.endSeen()
	for _, read := range r.reads {
		s := read.Stored
		switch {
		case seen != nil && read.Start > seen.End && !s.Ended():
			return broken("the turn had ended, and is "+s.Status+" again", seen, read)
		case !s.Ended() || read == end:
		case s.Status != end.Stored.Status || s.Code != end.Stored.Code:
			return broken("the turn was "+end.Stored.state()+" and became "+s.state(), end, read)
		case len(s.Blocks) != len(end.Stored.Blocks):
			what := fmt.Sprintf("the turn ended with %d blocks, and later had %d",
				len(end.Stored.Blocks), len(s.Blocks))
			return broken(what, end, read)
		default:
			v.exercised = true
		}
	}
	for _, op := range r.streams {
		if e := op.final(); e != nil && end != nil && !e.agreesWith(end.Stored.Status) {
			return broken("a stream ended with "+e.describe()+", and the turn is "+end.Stored.state(), op, end)
		}
	}
	return v
}

func (e Event) agreesWith(status string) bool {
	switch {
	case e.Status != "":
		return e.Status == status
	case e.Type == "done":
		return status == Succeeded
	}
	return e.Type == "error" && hasCode[status]
}

func answeredOnce(_ *run, r *observed) verdict {
	end := r.ended()
	accepted := r.of(OpAnswer, OK)
	if end == nil {
		return held(false)
	}
	pauses := end.Stored.pauses()
	if len(accepted) > pauses {
		what := fmt.Sprintf("%d answers were accepted for %d pause(s)", len(accepted), pauses)
		return broken(what, append(accepted[:pauses+1], end)...)
	}
	if runs := len(end.Stored.RunIDs); runs > pauses+1 {
		return broken(fmt.Sprintf("%d runs were started for a turn with %d pause(s)", runs, pauses), end)
	}
	if runs := len(end.Stored.RunIDs); runs <= len(accepted) && runs > 0 {
		return broken("an answer was accepted, and no run followed", append(accepted, end)...)
	}
	return held(len(accepted) > 0 && len(r.of(OpAnswer, Failed)) > 0)
}

func outlivesBrowser(_ *run, r *observed) verdict {
	start := r.first(OpStart, OK, Maybe)
	if end := r.endedAs(Cancelled); end != nil && r.first(OpStop, OK, Maybe) == nil {
		return broken("the turn was cancelled, and nobody pressed Stop", r.ops[0], end)
	}
	end := r.endedAs(Succeeded)
	if start == nil || !start.Left || end == nil {
		return held(false)
	}
	return held(r.lastAlive(end).Start > start.End)
}

func stopKeepsText(run *run, r *observed) verdict {
	stop := r.first(OpStop, OK)
	end := r.endedAs(Cancelled)
	if stop == nil || end == nil || stop.Text == "" {
		return held(false)
	}
	kept := slices.IndexFunc(end.Stored.Blocks, func(b Block) bool {
		return b.Seq > stop.Cursor && strings.Contains(b.Text, stop.Text)
	})
	if kept < 0 && !run.disturbed { // T4: a crash may lose the text of an open block.
		return broken(quote(stop.Text)+" was on the screen at Stop, and is not stored", stop, end)
	}
	// Only the last block tests Stop: an earlier one had already been closed normally.
	return held(kept >= 0 && kept == len(end.Stored.Blocks)-1)
}

func renameWins(_ *run, r *observed) (v verdict) {
	renames := r.of(OpRename, OK, Maybe)
	if len(renames) == 0 || renames[len(renames)-1].Outcome != OK {
		return v
	}
	rename := renames[len(renames)-1]
	for _, read := range r.of(OpTitle, OK) {
		if read.Start < rename.End {
			continue
		}
		if read.Text != rename.Text {
			return broken("the user's title "+quote(rename.Text)+" became "+quote(read.Text), rename, read)
		}
		v.exercised = true
	}
	return v
}
