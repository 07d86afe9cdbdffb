package judge

import (
	"fmt"
	"slices"

	"fptload/fakes/model"
	"fptload/internal/record"
)

// Isolation judges the turns of several threads that ran at the same time (Q4).
// calls are all that the model has had meanwhile. upstream says that a real model answered.
func Isolation(turns record.Turns, calls []model.Call, upstream bool) []record.Check {
	words := OwnWords(turns)
	if upstream && words.Status != record.Fail {
		words.Status = record.Skipped
		words.Detail = "a real model's words cannot be traced; run it with no upstream"
	}
	checks := []record.Check{words, OwnThread(turns, calls)}

	answered := map[string]bool{}
	for _, t := range turns.Where(func(t *record.Turn) bool { return t.Good() && t.Asked() }) {
		answered[t.ThreadID] = true
	}
	for i, c := range checks {
		if c.Status == record.Pass && len(answered) < 2 {
			checks[i] = c.Unproven("fewer than two users got an answer", "lower load.vus")
		}
	}

	if bad := turns.Bad(); len(bad) > 0 {
		together := record.Check{ID: "together", Fix: "let one user's turn never wait for another's"}
		checks = append(checks, fail(together, "%d of %s at the same time went wrong: %v",
			len(bad), turns.InWords(), bad[0]))
	}
	return checks
}

// CallsOf lists the model calls of turns.
func CallsOf(turns record.Turns) (calls []model.Call) {
	for _, t := range turns {
		for _, call := range t.Model.Calls {
			calls = append(calls, call.Call)
		}
	}
	return calls
}

// OwnWords checks that no user got the words of a call that another thread made.
func OwnWords(turns record.Turns) record.Check {
	check := record.Check{ID: "own-words", Headline: true}
	var leaks []string
	for _, t := range turns {
		heardBy := func(c record.Call) bool {
			return t.Model.WordsOf(c.Call) != record.NoWords || slices.Contains(t.Model.Heard, c.EndMarker)
		}
		at := slices.IndexFunc(turns, func(other *record.Turn) bool {
			return other.ThreadID != t.ThreadID && slices.ContainsFunc(other.Model.Calls, heardBy)
		})
		if at >= 0 {
			const format = "run %s of thread %s got words that the model wrote for run %s of thread %s"
			leaks = append(leaks, fmt.Sprintf(format, t.RunID, t.ThreadID, turns[at].RunID, turns[at].ThreadID))
		}
	}
	traced := turns.Where(func(t *record.Turn) bool {
		return slices.ContainsFunc(t.Model.Calls, func(c record.Call) bool { return c.Words != record.NoWords })
	})
	switch {
	case len(leaks) > 0:
		check.Fix = "keep a turn's text in a variable of that turn, never in one that requests share"
		return fail(check, "%d of %s held another user's words: %s", len(leaks), turns.InWords(), leaks[0])
	case len(traced) == 0:
		return check.Unproven("no answer held the model's words, so they cannot be traced", "")
	}
	return pass(check, "%s at the same time as others held only their own model's words", traced.InWords())
}

// OwnThread checks that no request to the model held the input of two threads.
// It leaves out embeddings, which an agent may ask for in one batch for many users.
func OwnThread(turns record.Turns, calls []model.Call) record.Check {
	check := record.Check{ID: "own-thread"}
	threadOf := map[string]string{}
	for _, t := range turns {
		threadOf[t.Model.Marker] = t.ThreadID
	}
	asked := 0
	for _, call := range calls {
		var threads []string
		for _, marker := range call.AllTurns {
			if thread := threadOf[marker]; thread != "" && !slices.Contains(threads, thread) {
				threads = append(threads, thread)
			}
		}
		if len(threads) == 0 || !(&record.Call{Call: call}).Answers() {
			continue
		}
		asked++
		if len(threads) > 1 {
			check.Fix = "key the history by threadId, and build a new list of messages for each turn"
			return fail(check, "one request to the model held the input of %d threads, such as %s and %s",
				len(threads), threads[0], threads[1])
		}
	}
	return pass(check, "each of %s held one thread only", countCalls(asked))
}

// OwnData checks that a second user, who sent the same input as a first, got no answer that was made from the
// result of the first one's tool.
func OwnData(first, second *record.Turn) record.Check {
	check := record.Check{ID: "own-data"}
	usedTool := false
	for _, call := range first.Model.Calls {
		if usedTool && call.Marker != "" && second.Model.WordsOf(call.Call) != record.NoWords {
			check.Fix = "put the user in the key of every cache that holds the result of a tool"
			return fail(check, "run %s of another user, with the same input, got the answer that run %s made "+
				"with its tool", second.RunID, first.RunID)
		}
		usedTool = usedTool || call.Tool != ""
	}
	if second.Bad() {
		return check.Unproven(second.String(), "")
	}
	return pass(check, "another user with the same input got nothing that was made with the first user's tool")
}
