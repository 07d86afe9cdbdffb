package record

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"fptload/internal/wire/contract"
)

// A run counts up to mostAnswers different answers at a time, and stores the storedAnswers commonest.
const (
	MostAnswers   = 400
	storedAnswers = 20
)

// Answers counts turns by the exact text of their answer. An overloaded agent often sends one apology
// to everyone. When the table is full its rarer half is forgotten, so a count is never too high, and
// is exact for an answer that was common from when it first came.
type Answers map[uint64]*Answer

// Answer is one text that turns ended with.
type Answer struct {
	// Key is contract.Verdict.AnswerKey.
	Key uint64 `json:"key,string"`
	// Excerpt is the start of the text, with no secret in it.
	Excerpt string `json:"excerpt"`
	Chars   int    `json:"chars"`
	Tally
}

func (a *Answers) addTurn(v *contract.Verdict) {
	if v.AnswerKey != 0 && (v.Outcome == contract.Success || v.Outcome == contract.Interrupted) {
		a.add(Answer{Key: v.AnswerKey, Excerpt: v.AnswerExcerpt, Chars: v.AnswerChars, Tally: tallyOf(v)})
	}
}

func tallyOf(v *contract.Verdict) Tally {
	if v.Good() {
		return Tally{Turns: 1, Good: 1}
	}
	return Tally{Turns: 1}
}

func (t *Tally) add(other Tally) {
	t.Turns += other.Turns
	t.Good += other.Good
}

func (a *Answers) add(answer Answer) {
	if *a == nil {
		*a = Answers{}
	}
	all := *a
	if known := all[answer.Key]; known != nil {
		known.add(answer.Tally)
		return
	}
	if len(all) >= MostAnswers {
		for _, rare := range all.sorted()[MostAnswers/2:] {
			delete(all, rare.Key)
		}
	}
	all[answer.Key] = new(answer)
}

func (a Answers) sorted() []*Answer {
	return slices.SortedFunc(maps.Values(a), func(x, y *Answer) int {
		return cmp.Or(cmp.Compare(y.Turns, x.Turns), cmp.Compare(x.Key, y.Key))
	})
}

// Commonest lists up to n answers that came more than once, the commonest first.
func (a Answers) Commonest(n int) []*Answer {
	repeated := slices.DeleteFunc(a.sorted(), func(answer *Answer) bool { return answer.Turns < 2 })
	return repeated[:min(len(repeated), n)]
}

// IsZero leaves the answers out of a summary if none came twice.
func (a Answers) IsZero() bool { return len(a.Commonest(1)) == 0 }

// MarshalJSON writes a list of the commonest.
func (a Answers) MarshalJSON() ([]byte, error) { return json.Marshal(a.Commonest(storedAnswers)) }

// UnmarshalJSON reads that list.
func (a *Answers) UnmarshalJSON(data []byte) error {
	var list []Answer
	err := json.Unmarshal(data, &list)
	for _, answer := range list {
		a.add(answer)
	}
	return err
}
