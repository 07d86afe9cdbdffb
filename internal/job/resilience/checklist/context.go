package checklist

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const (
	// concurrentThreads is how many threads the isolation probe uses at once.
	concurrentThreads = 3
	rewordHint        = "; reword --remember-prompt and --recall-prompt to suit the agent's job"
)

// A thread is a conversation with its own code word.
type thread struct {
	id       string
	history  []contract.Message // for a fork: what its first turn carries
	word     word
	told     *turn
	recalled *turn
}

// tell gives the agent a new code word in this thread.
func (p *prober) tell(t *thread) {
	t.word = newWord()
	req := p.client.NewRequest(t.id, t.word.fill(p.RememberPrompt))
	req.History = t.history
	t.told = p.send(req)
}

// recall asks the agent for the thread's code word, if it answered when it was told the word.
func (p *prober) recall(t *thread) {
	if t.told.answered() {
		t.recalled = p.send(p.client.NewRequest(t.id, p.RecallPrompt))
	}
}

// last returns the thread's latest turn.
func (t *thread) last() *turn { return cmp.Or(t.recalled, t.told) }

// keepsContext checks that the agent remembers the previous turn of a thread (Q4).
func keepsContext(p *prober) outcome {
	const fix = "keep each conversation's context in a store keyed by threadId; the Console sends no history"
	t := &thread{id: client.NewThreadID()}
	p.tell(t)
	p.recall(t)
	last := t.last()
	switch {
	case !last.answered():
		return last.provesNothing()
	case t.word.in(last.text):
		return pass("the second turn recalled the code word of the first")
	case last.sentModel(t.told):
		return pass("the second turn sent the model the input of the first")
	case last.Has(contract.MissingTerminal):
		return unknown("the second answer lacks the code word, but may have been cut: it has no terminal frame")
	case last.Asked():
		return last.fail("the second turn of a thread sent the model nothing of the first", fix)
	case t.word.in(t.told.text):
		evidence := fmt.Sprintf("the agent repeated the code word %s in its own turn, but in the next it said %s",
			t.word, last.quote())
		return last.fail(evidence, fix)
	default:
		return unknown("the agent never repeated the code word, and said " + last.quote() + rewordHint)
	}
}

// branches checks that a thread and its branch share no context, and that a fork may carry history (Q3).
func branches(p *prober) outcome {
	const fix = "key the context by the whole threadId, as a string, its :branch suffix included"
	threadID := client.NewThreadID()
	branch := &thread{id: threadID + ":" + client.NewThreadID()}
	// The history is from before the fork, so it has neither code word.
	branch.history = []contract.Message{{Role: "user", Content: "Xin chào"}, {Role: "assistant", Content: "Chào bạn."}}
	return p.checkSeparate("a thread and its branch", fix, &thread{id: threadID}, branch)
}

// refusesFork reports whether a fork's first turn went wrong, and if so gives the failure. To tell
// whether its history or its id is the cause, it sends the turn again on a sibling with no history.
func (p *prober) refusesFork(fork *thread, idFix string) (outcome, bool) {
	const fix = `accept "history", a list of {role, content}, which comes whenever a user edits a turn; ` +
		"you may ignore it"
	if fork.history == nil {
		return outcome{}, false
	}
	served := p.judgeAccepted(fork.told, "a fork with history", fix)
	if served.Status != record.Fail {
		return outcome{}, false
	}
	threadID, _, _ := strings.Cut(fork.id, ":")
	sibling := &thread{id: threadID + ":" + client.NewThreadID()}
	p.tell(sibling)
	if p.judgeAccepted(sibling.told, "a fork", idFix).Status == record.Pass {
		return served, true
	}
	return p.judgeAccepted(fork.told, fmt.Sprintf("threadId %q", fork.id), idFix), true
}

// bigIDs checks that the agent does not read thread ids as floats (Q2).
func bigIDs(p *prober) outcome {
	const fix = "keep ids as strings; read as numbers, they are rounded"
	// Above 2^62, a float64 holds only multiples of 1,024. So both ids round to base.
	base := 1<<62 | rand.Int64N(1<<61)&^1023
	first := strconv.FormatInt(base+1, 10)
	second := strconv.FormatInt(base+2, 10)
	return p.checkSeparate("two threads whose ids differ past 2^53", fix, &thread{id: first}, &thread{id: second})
}

// checkSeparate checks that these threads share no context. It tells every thread its
// word before it asks any of them, so that a shared context would hold all the words.
func (p *prober) checkSeparate(what, fix string, threads ...*thread) outcome {
	for _, t := range threads {
		p.tell(t)
		if failure, refused := p.refusesFork(t, fix); refused {
			return failure
		}
		if t.told.refused() {
			return t.told.fail(fmt.Sprintf("threadId %q: %s", t.id, t.told.describeEnd()), fix)
		}
	}
	for _, t := range threads {
		p.recall(t)
	}
	return judgeSeparate(what, fix, threads)
}

// isolation checks that threads which run at the same time share no context (Q4).
func isolation(p *prober) outcome {
	const fix = "key all context by threadId, and keep no turn's state in a variable that requests share"
	threads := make([]*thread, concurrentThreads)
	for i := range threads {
		threads[i] = &thread{id: client.NewThreadID()}
	}
	inParallel(threads, p.tell)
	inParallel(threads, p.recall)
	return judgeSeparate(fmt.Sprintf("%d concurrent threads", concurrentThreads), fix, threads)
}

func inParallel(threads []*thread, step func(*thread)) {
	var group sync.WaitGroup
	for _, t := range threads {
		group.Go(func() { step(t) })
	}
	group.Wait()
}

// judgeSeparate fails if a thread gave another thread's word. It passes only if every thread also
// recalled its own word, because an agent that forgets everything would leak nothing.
func judgeSeparate(what, fix string, threads []*thread) outcome {
	var linked record.Turns
	for _, t := range threads {
		linked = append(linked, slices.Compact(record.Turns{t.told.Turn, t.last().Turn})...)
	}
	linked = linked.Where(func(t *record.Turn) bool { return t.Model != nil })
	for _, check := range []record.Check{judge.OwnThread(linked, judge.CallsOf(linked)), judge.OwnWords(linked)} {
		if check.Status == record.Fail {
			return threads[0].last().fail(check.Detail, fix)
		}
	}

	for _, t := range threads {
		for _, other := range threads {
			for _, reply := range []*turn{t.told, t.last()} {
				if other != t && other.word.in(reply.text) {
					evidence := fmt.Sprintf("thread %s gave the code word %s, which only thread %s was told",
						t.id, other.word, other.id)
					return reply.fail(evidence, fix)
				}
			}
		}
	}
	for _, t := range threads {
		last := t.last()
		if !last.answered() {
			return last.provesNothing()
		}
		if !t.remembered() {
			return unknown("no word leaked, but thread " + t.id + " did not recall its own either" + rewordHint)
		}
	}
	return pass(what + " each recalled only their own code word")
}
