package check

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"

	"fptload/internal/client"
	"fptload/internal/contract"
)

const (
	crowdSize = 3
	reword    = "; reword --remember-prompt and --recall-prompt to suit the agent's job"
)

// A thread is a conversation that has been told a code word of its own.
type thread struct {
	id             string
	word           word
	told, recalled *turn
}

func (a *asker) tell(t *thread) {
	t.word = newWord()
	t.told = a.send(a.client.NewRequest(t.id, t.word.put(a.RememberPrompt)))
}

func (a *asker) recall(t *thread) {
	if t.told.answered() {
		t.recalled = a.send(a.client.NewRequest(t.id, a.RecallPrompt))
	}
}

// last is the thread's latest turn.
func (t *thread) last() *turn { return cmp.Or(t.recalled, t.told) }

func keepsContext(a *asker) outcome {
	t := &thread{id: client.NewThreadID()}
	a.tell(t)
	a.recall(t)
	switch last := t.last(); {
	case !last.answered():
		return last.provesNothing()
	case t.word.in(last.text):
		return pass("the second turn recalled the code word of the first")
	case last.Has(contract.MissingTerminal):
		return unknown("the second answer lacks the code word, but may have been cut: it has no terminal frame")
	case t.word.in(t.told.text):
		return last.fails(fmt.Sprintf("the agent repeated the code word %s in its own turn, but in the next it said %s", t.word, last.quote()),
			"keep each conversation's context in a store keyed by threadId; the Console sends no history")
	default:
		return unknown("the agent never repeated the code word, and said " + last.quote() + reword)
	}
}

func branches(a *asker) outcome {
	trunk := client.NewThreadID()
	return a.apart("a thread and its branch", "key the context by the whole threadId, as a string, its :branch suffix included", trunk, trunk+":"+client.NewThreadID())
}

func bigIDs(a *asker) outcome {
	// Floats are 1,024 apart above 2^62, so both of these round to base.
	base := 1<<62 | rand.Int64N(1<<61)&^1023
	return a.apart("two threads whose ids differ past 2^53", "keep ids as strings; read as numbers, they are rounded",
		strconv.FormatInt(base+1, 10), strconv.FormatInt(base+2, 10))
}

// apart tells each thread its word before it asks any, so that a shared context would hold them all.
func (a *asker) apart(what, fix string, ids ...string) outcome {
	threads := make([]*thread, len(ids))
	for i, id := range ids {
		threads[i] = &thread{id: id}
		if a.tell(threads[i]); threads[i].told.refused() {
			return threads[i].told.fails(fmt.Sprintf("threadId %q: %s", id, threads[i].told.ended()), fix)
		}
	}
	for _, t := range threads {
		a.recall(t)
	}
	return judgeApart(what, fix, threads)
}

func isolation(a *asker) outcome {
	threads := make([]*thread, crowdSize)
	for i := range threads {
		threads[i] = &thread{id: client.NewThreadID()}
	}
	for _, step := range []func(*thread){a.tell, a.recall} {
		var all sync.WaitGroup
		for _, t := range threads {
			all.Go(func() { step(t) })
		}
		all.Wait()
	}
	return judgeApart(fmt.Sprintf("%d concurrent threads", crowdSize),
		"key all context by threadId, and keep no turn's state in a variable that requests share", threads)
}

// judgeApart passes only when every thread recalled its own word: one that forgets everything leaks nothing.
func judgeApart(what, fix string, threads []*thread) outcome {
	for _, t := range threads {
		for _, other := range threads {
			for _, heard := range []*turn{t.told, t.last()} {
				if other != t && other.word.in(heard.text) {
					return heard.fails(fmt.Sprintf("thread %s gave the code word %s, which only thread %s was told", t.id, other.word, other.id), fix)
				}
			}
		}
	}
	for _, t := range threads {
		if last := t.last(); !last.answered() {
			return last.provesNothing()
		} else if !t.word.in(last.text) {
			return unknown("no word leaked, but thread " + t.id + " did not recall its own either" + reword)
		}
	}
	return pass(what + " each recalled only their own code word")
}
