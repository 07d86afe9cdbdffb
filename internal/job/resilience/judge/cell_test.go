package judge

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"fptload/chaos/dependency"
	"fptload/fakes/model"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

const success, runError = contract.Success, contract.AgentError

// goodTurn has the marker name, and gave its model those of the earlier turns.
func goodTurn(name string, earlier ...string) *record.Turn {
	call := textCall(name, 2, 3)
	call.AllTurns = earlier
	t := modelTurn(success, name+" "+name+"-end", toolCall(0, 1), call)
	t.Input = "a question"
	t.Model.Marker = name
	return t
}

// cellOf is a cell in which all went well, but perhaps for the turn that was hit.
func cellOf(hit *record.Turn) *Cell {
	expect, _ := experiment.ParseVerdicts("good or agent_error")
	return &Cell{
		Model: &experiment.Model{Speed: 1, StopGrace: 3 * time.Second, Fallback: regexp.MustCompile("^busy$")},
		Fault: experiment.ModelFault{Name: "error", Expect: expect}, FaultID: faultID,
		Good: goodTurn("good"), First: goodTurn("first"), Hit: hit, Next: goodTurn("next", "first", "hit"),
	}
}

func wantCell(t *testing.T, name, want string, c *Cell) {
	t.Helper()
	check := c.Judge()
	check.Detail = check.Rule + ": " + check.Detail
	wantChecks(t, name, want, check)
}

func TestOnTimeAndHonest(t *testing.T) {
	cut := faulted(textCall("a", 10, 20), "cut", model.Cut, 50)
	refused := refusedCall(500, 0, "x")
	timedOut := modelTurn(contract.Failed, "", faulted(textCall("a", 0, 0), "hang", model.Open, 0))
	timedOut.Code = contract.TurnTimeout
	ownMessage := modelTurn(success, "a c c-end", cut, textCall("c", 30, 40))
	ownMessage.Model.Shown = []string{"c c-end"}
	for name, c := range map[string]struct {
		turn *record.Turn
		want string
	}{
		"gives up":               {modelTurn(runError, "", refused), "pass"},
		"retries":                {modelTurn(success, "a a-end", refused, textCall("a", 5, 9)), "pass"},
		"apologises":             {modelTurn(success, "sorry", refused), "fail: Honest.*“sorry”"},
		"has a fallback":         {modelTurn(success, "busy", refused), "pass.*fallback"},
		"finishes half":          {modelTurn(success, "a", toolCall(0, 5), cut), "fail: Honest.*half an answer"},
		"errors after half":      {modelTurn(runError, "a", cut), "pass"},
		"adds a retry to half":   {modelTurn(success, "a c c-end", cut, textCall("c", 30, 40)), "fail: Honest.*no one"},
		"retries in a message":   {ownMessage, "pass"},
		"half, and then a title": {modelTurn(success, "a", cut, textCall("title", 30, 40)), "fail: Honest.*half"},
		"loses only a title":     {modelTurn(success, "c c-end", textCall("c", 0, 5), refused), "pass"},
		"waits for ever":         {timedOut, "fail: On time: turns hang.*TURN_TIMEOUT"},
	} {
		wantCell(t, name, c.want, cellOf(c.turn))
	}

	rewrites := cellOf(modelTurn(success, "c more c-end", textCall("c", 0, 5)))
	rewrites.Good.Model.Shown = nil
	wantCell(t, "always rewrites the answer", "pass", rewrites)
	fixed := cellOf(modelTurn(success, "done", refused))
	fixed.Good = modelTurn(success, "done")
	wantCell(t, "never shows the model's words in this turn", "pass", fixed)
}

func TestASlowModelMustBeWaitedFor(t *testing.T) {
	good, _ := experiment.ParseVerdicts("good")
	for waited, want := range map[int]string{500: "fail: On time", 1000: "pass"} {
		c := cellOf(modelTurn(runError, "", faulted(textCall("a", 0, waited), experiment.Slow, model.HungUp, 0)))
		c.Fault = experiment.ModelFault{
			Name:     experiment.Slow,
			Time:     2 * time.Second,
			Patience: time.Second,
			Expect:   good,
		}
		wantCell(t, "at a speed", want, c)
	}
}

func TestNoWaste(t *testing.T) {
	calls := func(status int, api, requests string, times ...int) (all []model.Call) {
		for i, at := range times {
			c := refusedCall(status, at, requests[i:i+1])
			c.API = api
			all = append(all, c)
		}
		return all
	}
	var patient []int
	for i := range 12 {
		patient = append(patient, 2000*i)
	}
	cut := faulted(textCall("a", 0, 0), "cut", model.Cut, 5)
	cut.Digest = "a"
	looped := faulted(toolCall(0, 1), "tool-loop", model.Finished, 1)
	for name, c := range map[string]struct {
		calls []model.Call
		want  string
	}{
		"an SDK waits twice":      {calls(429, "chat", "aaa", 0, 2000, 4010), "pass"},
		"goes on to another call": {calls(429, "chat", "aaabbb", 0, 2000, 4000, 4001, 6001, 8001), "pass"},
		"ignores the header":      {calls(429, "anthropic", "aaa", 0, 500, 1500), "fail: No waste.*again after 500ms"},
		"a new request each time": {calls(429, "chat", "abcdef", 0, 1, 2, 3, 4, 5), "fail: No waste.*6 model calls"},
		"Gemini's SDK backs off":  {calls(429, "gemini", "aaa", 0, 1000, 3000), "pass"},
		"Gemini with no backoff":  {calls(429, "gemini", "aaa", 0, 2, 4), "fail: No waste"},
		"no backoff on a 500":     {calls(500, "chat", "aa", 0, 100), "fail: No waste"},
		"never gives up":          {calls(429, "chat", "aaaaaaaaaaaa", patient...), "fail: No waste.*11 times"},
		"at once after a cut":     {[]model.Call{cut, cut}, "pass"},
		"twice at once":           {[]model.Call{cut, cut, cut}, "fail: No waste"},
		"loops":                   {slices.Repeat([]model.Call{looped}, 51), "fail: No waste.*51"},
	} {
		wantCell(t, name, c.want, cellOf(modelTurn(runError, "", c.calls...)))
	}

	stopped := cellOf(modelTurn(contract.Cancelled, "", textCall("a", 0, 5000)))
	stopped.Stopped = true
	wantCell(t, "goes on after Stop", "fail: No waste.*4s after Stop", stopped)
}

func TestOnce(t *testing.T) {
	writes := func(keys ...string) (uses []dependency.Use) {
		for _, key := range keys {
			uses = append(
				uses,
				dependency.Use{Step: "PAY /pay", Write: true, Key: key},
				dependency.Use{Step: "PAY /get"},
			)
		}
		return uses
	}
	for name, c := range map[string]struct {
		good, now []dependency.Use
		want      string
	}{
		"one key":         {writes("a"), writes("b", "b"), "pass"},
		"no key":          {writes(""), writes("", ""), "fail: Once.*/pay carried out 2 times"},
		"a key each time": {writes("a"), writes("b", "c"), "fail: Once"},
		"two on purpose":  {writes("", ""), writes("", ""), "pass"},
	} {
		cell := cellOf(modelTurn(runError, ""))
		cell.GoodUses, cell.Uses = c.good, c.now
		wantCell(t, name, c.want, cell)
	}
}

func TestTheThreadLivesAndOthersAreNotHarmed(t *testing.T) {
	failed := modelTurn(runError, "")
	summary := goodTurn("next")
	summary.Model.Calls[1].From = []string{"first", "hit"}
	for name, c := range map[string]struct {
		hit, next, other *record.Turn
		remembers        int
		want             string
	}{
		"drops the failed turn": {failed, goodTurn("next", "first"), nil, 2, "pass"},
		"stays locked":          {failed, failed, nil, 2, "fail: The thread lives.*next turn"},
		"apologises for ever":   {failed, modelTurn(success, ""), nil, 2, "fail: The thread lives"},
		"answers with no past":  {goodTurn("hit"), goodTurn("next", "first", "hit"), nil, 2, "fail: The thread lives"},
		"forgets a success":     {goodTurn("hit", "first"), goodTurn("next", "first"), nil, 2, "fail: The thread"},
		"has a summary":         {goodTurn("hit", "first"), summary, nil, 2, "pass"},
		"keeps one turn":        {goodTurn("hit", "first"), goodTurn("next", "hit"), nil, 1, "pass"},
		"never remembers":       {goodTurn("hit"), goodTurn("next"), nil, 0, "pass"},
		"fails another user":    {failed, goodTurn("next", "first"), failed, 2, "fail: Alive"},
	} {
		cell := cellOf(c.hit)
		cell.Next, cell.Other, cell.Remembers = c.next, c.other, c.remembers
		wantCell(t, name, c.want, cell)
	}
}

func TestAnAnswerFromAToolIsNotForAnotherUser(t *testing.T) {
	first := goodTurn("a")
	wantChecks(t, "own", "pass", OwnData(first, goodTurn("b")))
	wantChecks(t, "cached", "fail", OwnData(first, modelTurn(success, "a a-end")))
	noTool := modelTurn(success, "a a-end", textCall("a", 0, 1))
	wantChecks(t, "cached with no tool", "pass", OwnData(noTool, modelTurn(success, "a a-end")))
}
