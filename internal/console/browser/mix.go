package browser

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"fptload/internal/base/input"
	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
)

// Mix gives each action a weight from 0 to 100.
type Mix map[history.Action]int

// maxStalls keeps the turns that fail on purpose below the three in a row that open the breaker (H4).
const maxStalls = 2

// Actions lists the names that a Mix may hold.
func Actions() []string {
	var names []string
	for action := range scripts {
		names = append(names, string(action))
	}
	slices.Sort(names)
	return names
}

func (m Mix) check() error {
	for _, action := range slices.Sorted(maps.Keys(m)) {
		if scripts[action] == nil {
			return input.Unknown("action", string(action), Actions())
		}
		if m[action] < 0 || m[action] > 100 {
			return fmt.Errorf("the action %s has the weight %d; give 0 to 100", action, m[action])
		}
	}
	if len(m) > 0 && len(m.actions()) == 0 {
		return errors.New("every action has the weight 0")
	}
	return nil
}

func (m Mix) actions() []history.Action {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(a history.Action) bool { return m[a] == 0 })
}

// needs are the optional operations that an action cannot do without.
var needs = map[history.Action]adapter.Key{
	history.Answer:    adapter.Answer,
	history.Hold:      adapter.Answer,
	history.Rename:    adapter.Rename,
	history.Stop:      adapter.Stop,
	history.OtherUser: adapter.Login,
}

// Playable reports whether an adapter has the operations for at least one of the actions.
func (m Mix) Playable(a *adapter.Adapter) bool { return len(m.playableWith(a, true)) > 0 }

// playableWith leaves out the actions that have no weight, or that need what an adapter does not give.
func (m Mix) playableWith(a *adapter.Adapter, hasOtherUser bool) Mix {
	playable := maps.Clone(m)
	maps.DeleteFunc(playable, func(action history.Action, weight int) bool {
		key, needsOne := needs[action]
		return weight == 0 || needsOne && !a.Has(key) || action == history.OtherUser && !hasOtherUser
	})
	return playable
}

// weightedActions lists each action as often as its weight. It starts with one of each.
func (m Mix) weightedActions() (actions []history.Action) {
	heaviest := slices.Max(slices.Collect(maps.Values(m)))
	for layer := range heaviest {
		for _, action := range m.actions() {
			if m[action] > layer {
				actions = append(actions, action)
			}
		}
	}
	return actions
}

func (s *session) defaultMix() Mix {
	mix := Mix{
		history.Watch: 1, history.Drop: 3, history.TwoTabs: 1, history.Dawdle: 2, history.Reload: 2,
		history.Leave: 1, history.Answer: 2, history.Rename: 1, history.Stop: 3,
		history.DoubleSubmit: 2, history.FollowUp: 1, history.OtherUser: 1,
	}
	if s.Agent != "" {
		mix[history.AgentError] = 1
	}
	if !s.Deadlines.Known() {
		return mix
	}
	if s.longTurn < s.Duration && s.longTurn < s.Deadlines.Ceiling.Duration()*3/4 {
		mix[history.Long] = 1
	}
	if s.Deadlines.All().Duration() < s.Duration {
		mix[history.Hold] = 1
		mix[history.Stall] = 1
	}
	return mix
}

// affordable replaces an action that would outlast the run, or trip the breaker, with
// a quick one of the same mix. If the mix has no quick action, the slow one is kept.
func (s *session) affordable(action history.Action, round int) history.Action {
	takes := map[history.Action]history.Millis{
		history.Long:  history.MillisOf(s.longTurn),
		history.Hold:  history.MillisOf(s.Hold),
		history.Stall: s.Deadlines.Ceiling,

		history.AgentError: 0,
	}
	cost, slow := takes[action]
	if !slow {
		return action
	}
	fits := round == 0 || cost.Duration() < s.timeLeft()
	if fits && action == history.Stall {
		fits = s.stalls.Add(1) <= maxStalls
	}
	if action == history.AgentError { // a console may count this towards its breaker, too
		fits = s.giveUps.Add(1) == 1
	}
	if fits {
		return action
	}
	if s.Mix[history.Watch] > 0 {
		return history.Watch
	}
	for _, other := range s.Mix.actions() {
		if _, slow := takes[other]; !slow {
			return other
		}
	}
	return action
}
