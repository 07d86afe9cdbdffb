package record

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"fptload/internal/base/plain"
)

// This file gives a run's results by turn number and by prompt.

const (
	// LastTurnGroup is the turn number that also stands for all later turns.
	LastTurnGroup = 20
	// A run follows up to mostPrompts different prompts at a time, and stores storedPrompts of them.
	MostPrompts   = 500
	storedPrompts = 30
	// promptChars is the length of PromptGroup.Excerpt.
	promptChars = 80
)

// Group is what some of a run's turns measured. Times are in milliseconds.
type Group struct {
	Tally
	// Millis is the sum of the turns' durations, and AnswerChars that of their answers' lengths.
	Millis      float64 `json:"sum_ms"`
	AnswerChars int64   `json:"answerChars"`
	Wait        Sketch  `json:"wait,omitempty"`
}

// MeanMillis is how long a turn of the group takes.
func (g *Group) MeanMillis() float64 { return g.Millis / float64(max(g.Turns, 1)) }

func (g *Group) add(other *Group) {
	g.Tally.add(other.Tally)
	g.Millis += other.Millis
	g.AnswerChars += other.AnswerChars
	g.Wait = AddCounts(g.Wait, other.Wait)
}

func (g *Group) addTurn(t *Turn) {
	g.Tally.add(tallyOf(t.Verdict))
	g.Millis += t.Verdict.Timings.Total.Millis()
	g.AnswerChars += int64(t.Verdict.AnswerChars)
	t.Samples(func(metric string, value float64, _ bool) {
		if metric == Wait {
			g.Wait = g.Wait.With(value)
		}
	})
}

// groupFigures are written beside a group for those who read summary.json. We never read them back.
type groupFigures struct {
	Mean    int64 `json:"avg_ms"`
	WaitP50 int64 `json:"wait_p50_ms,omitempty"`
	WaitP95 int64 `json:"wait_p95_ms,omitempty"`
}

func (g *Group) figures() groupFigures {
	figures := groupFigures{Mean: int64(g.MeanMillis() + 0.5)}
	if len(g.Wait) > 0 {
		figures.WaitP50 = int64(g.Wait.Percentile(50) + 0.5)
		figures.WaitP95 = int64(g.Wait.Percentile(95) + 0.5)
	}
	return figures
}

// TurnGroup is the turns that had one place in their threads.
type TurnGroup struct {
	// Number counts from 1, up to LastTurnGroup.
	Number int `json:"turn"`
	Group
}

// TurnGroups are in the order of their numbers.
type TurnGroups []*TurnGroup

func (all *TurnGroups) at(number int) *TurnGroup {
	number = min(max(number, 1), LastTurnGroup)
	i, found := slices.BinarySearchFunc(*all, number, func(g *TurnGroup, n int) int { return g.Number - n })
	if !found {
		*all = slices.Insert(*all, i, &TurnGroup{Number: number})
	}
	return (*all)[i]
}

// MarshalJSON adds each group's figures.
func (all TurnGroups) MarshalJSON() ([]byte, error) {
	type stored struct {
		*TurnGroup
		groupFigures
	}
	list := []stored{}
	for _, g := range all {
		list = append(list, stored{g, g.figures()})
	}
	return json.Marshal(list)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (all *TurnGroups) UnmarshalJSON(data []byte) error {
	var list []TurnGroup
	err := json.Unmarshal(data, &list)
	for _, g := range list {
		all.at(g.Number).add(&g.Group)
	}
	return err
}

// PromptGroup is the turns that had one input.
type PromptGroup struct {
	// Key is a hash of the input, and Excerpt its start. Neither holds a secret.
	Key     uint64 `json:"key,string"`
	Excerpt string `json:"excerpt"`
	// Source is its file and line, if it came from a file of prompts.
	Source string `json:"source,omitempty"`
	Group
}

// PromptGroups holds the groups by key. When it is full it forgets the lighter half, so with more
// than mostPrompts different prompts a group may lack some of its turns.
type PromptGroups map[uint64]*PromptGroup

func (all *PromptGroups) at(key uint64) *PromptGroup {
	if *all == nil {
		*all = PromptGroups{}
	}
	if g := (*all)[key]; g != nil {
		return g
	}
	if len(*all) >= MostPrompts {
		kept := all.Heaviest(MostPrompts / 2)
		clear(*all)
		for _, g := range kept {
			(*all)[g.Key] = g
		}
	}
	g := &PromptGroup{Key: key}
	(*all)[key] = g
	return g
}

func (all *PromptGroups) add(other *PromptGroup) {
	g := all.at(other.Key)
	g.Excerpt = other.Excerpt
	g.Source = other.Source
	g.add(&other.Group)
}

// Heaviest lists up to n prompts, first those whose turns take longest. A prompt that fails fast
// is not heavy but matters as much, so up to a quarter of the places go to those that failed most.
func (all PromptGroups) Heaviest(n int) []*PromptGroup {
	byWeight := func(a, b *PromptGroup) int {
		return cmp.Or(cmp.Compare(b.MeanMillis(), a.MeanMillis()), cmp.Compare(a.Key, b.Key))
	}
	sorted := slices.SortedFunc(maps.Values(all), byWeight)
	if len(sorted) <= n {
		return sorted
	}
	rest := sorted[n-n/4:]
	slices.SortStableFunc(rest, func(a, b *PromptGroup) int { return cmp.Compare(b.Turns-b.Good, a.Turns-a.Good) })
	slices.SortFunc(sorted[:n], byWeight)
	return sorted[:n]
}

// MarshalJSON writes a list of the heaviest, with their figures.
func (all PromptGroups) MarshalJSON() ([]byte, error) {
	type stored struct {
		*PromptGroup
		groupFigures
	}
	list := []stored{}
	for _, g := range all.Heaviest(storedPrompts) {
		list = append(list, stored{g, g.figures()})
	}
	return json.Marshal(list)
}

// UnmarshalJSON reads that list.
func (all *PromptGroups) UnmarshalJSON(data []byte) error {
	var list []PromptGroup
	err := json.Unmarshal(data, &list)
	for _, g := range list {
		all.add(&g)
	}
	return err
}

// groupTurn counts a measured turn by its answer, its number and its prompt.
func (e *Evidence) groupTurn(t *Turn) {
	if !t.Verdict.Counts() {
		return
	}
	e.Answers.addTurn(t.Verdict)
	if t.Number > 0 {
		e.ByTurn.at(t.Number).addTurn(t)
	}
	if t.Input == "" {
		return
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(t.Input)) // a hash never fails
	g := e.ByPrompt.at(hash.Sum64())
	if g.Turns == 0 {
		g.Source = t.Source
		start := t.Input[:min(len(t.Input), 8*promptChars)]
		g.Excerpt = plain.Excerpt(strings.Join(strings.Fields(start), " "), promptChars)
	}
	g.addTurn(t)
}

// addGroups adds the answers and the groups of another run.
func (e *Evidence) addGroups(other *Evidence) {
	for _, answer := range other.Answers {
		e.Answers.add(*answer)
	}
	for _, g := range other.ByTurn {
		e.ByTurn.at(g.Number).add(&g.Group)
	}
	for _, g := range other.ByPrompt {
		e.ByPrompt.add(g)
	}
}
