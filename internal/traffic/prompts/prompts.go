// Package prompts holds what simulated users say: our built-in prompts, or those of a user's file.
package prompts

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"fptload/scenarios"
)

// Prompt is one turn's input.
type Prompt struct {
	Input string
	// At is when it was said, counted from the first prompt of a Timed set.
	At time.Duration
	// Line is where it stands in its file.
	Line int
}

// Set is a list of conversations, none of them empty. Iteration n plays
// conversation n, and the list starts over when it runs out.
type Set struct {
	// Name says where the prompts came from.
	Name          string
	Conversations [][]Prompt
	// Timed sets replay a log; their conversations are in the order of their first At.
	Timed bool
	// Warnings say what the file holds that will not be sent.
	Warnings []string

	measure sync.Once
	longest int
	index   sync.Once
	lines   map[string]int // by input
}

// Builtin is our Vietnamese set, in an order that the seed picks.
func Builtin(seed uint64) *Set {
	set := &Set{Name: "built-in"}
	for line := range strings.Lines(scenarios.Prompts) {
		set.Conversations = append(set.Conversations, []Prompt{{Input: strings.TrimSpace(line)}})
	}
	all := set.Conversations
	rand.New(rand.NewPCG(seed, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return set
}

// Pick returns the conversation for iteration n. If turns is not 0, the result has exactly that
// many turns, taken from the following conversations too if needed.
func (s *Set) Pick(n int64, turns int) []Prompt {
	count := int64(len(s.Conversations))
	if turns == 0 {
		return s.Conversations[n%count]
	}
	if s.Longest() == 1 {
		n *= int64(turns) // so that iterations do not overlap
	}
	var picked []Prompt
	for ; len(picked) < turns; n++ {
		picked = append(picked, s.Conversations[n%count]...)
	}
	return picked[:turns]
}

// Longest is the most turns in one conversation.
func (s *Set) Longest() int {
	s.measure.Do(func() {
		for _, c := range s.Conversations {
			s.longest = max(s.longest, len(c))
		}
	})
	return s.longest
}

// MeanTurns is how many turns a conversation has on average.
func (s *Set) MeanTurns() float64 {
	turns := 0
	for _, c := range s.Conversations {
		turns += len(c)
	}
	return float64(turns) / float64(len(s.Conversations))
}

// Place names a prompt without its words, as in "chats.csv:14". It is empty for a nil set, or another text.
func (s *Set) Place(input string) string {
	if s == nil {
		return ""
	}
	s.index.Do(func() {
		s.lines = map[string]int{}
		for _, conversation := range s.Conversations {
			for _, prompt := range conversation {
				s.lines[prompt.Input] = cmp.Or(s.lines[prompt.Input], prompt.Line)
			}
		}
	})
	if line := s.lines[input]; line > 0 {
		return fmt.Sprint(s.Name, ":", line)
	}
	return ""
}

// Question is one that an agent needs its model for, unlike a greeting.
const Question = "Tôi nên chuẩn bị những gì trước khi dùng dịch vụ của bạn lần đầu?"
