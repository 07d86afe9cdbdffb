package history

import (
	"fmt"
	"net/http"
	"slices"

	"fptload/internal/base/plain"
)

// This file has the checkers that look at a turn's conversation.

func historyKeepsTurns(_ *run, r *observed) (v verdict) {
	start := r.start()
	if start.Opened == 0 || start.Turn == "" {
		return v
	}
	end := r.ended()
	for _, listing := range r.chat.listings {
		if listing.Start < start.Opened {
			continue
		}
		if what := r.misplaced(listing.Turns); what != "" {
			return broken(what, start, listing)
		}
		v.exercised = v.exercised || end != nil && listing.Start > end.End
	}
	return v
}

// misplaced says what is wrong with the turn's place among those that its conversation listed, if anything.
func (r *observed) misplaced(listed []string) string {
	place := slices.Index(listed, r.id)
	switch {
	case place < 0:
		return "the conversation does not list the turn"
	case slices.Contains(listed[place+1:], r.id):
		return "the conversation lists the turn twice"
	case len(listed) > len(r.chat.turns) && r.chat.unsure == nil:
		return fmt.Sprintf("the conversation lists %d turns, and was given %d", len(listed), len(r.chat.turns))
	}
	for _, other := range r.chat.turns[:min(len(r.chat.turns), maxListed)] {
		older := other.start().Opened > 0 && other.start().Opened < r.start().Start
		if older && slices.Index(listed, other.id) > place {
			return "the conversation lists the turn before the older turn " + plain.Excerpt(other.id, 60)
		}
	}
	return ""
}

func submittedOnce(_ *run, r *observed) verdict {
	twins := r.chat.twins
	if len(twins) != 2 || r != r.chat.turns[0] {
		return held(false)
	}
	a, b := twins[0], twins[1]
	if a.Turn == "" || b.Turn == "" {
		refused := func(op *Op) bool { return op.Outcome == Failed && !op.Lost() }
		return held(refused(a) || refused(b))
	}
	if a.Turn == b.Turn {
		return held(true)
	}
	// A console that takes no key cannot know a message that comes again after its turn has ended.
	bothStarted := max(a.Opened, b.Opened)
	running := func(turn *observed) bool {
		return slices.ContainsFunc(turn.reads, func(read *Op) bool {
			return read.Start > bothStarted && !read.Stored.Ended()
		})
	}
	if len(r.chat.turns) > 1 && running(r.chat.turns[0]) && running(r.chat.turns[1]) {
		return broken("one message started two turns", a, b)
	}
	return held(false)
}

func chatsPrivate(_ *run, r *observed) (v verdict) {
	for _, op := range r.of(OpOther, OK, Failed, Maybe) {
		switch {
		case op.Leaked:
			return broken("another user was shown the conversation, by "+op.Asked.Operation(), op)
		case op.HTTP == http.StatusUnauthorized:
			v.doubt = "user 1 got HTTP 401, so its login does not work, and who owns the conversation was not tested"
		case !op.Lost() && op.HTTP != http.StatusTooManyRequests:
			v.exercised = true
		}
	}
	return v
}
