package script

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/record"
)

// groupSeparator comes before each name in the tag of a group.
const groupSeparator = "::"

func (u *user) check(call goja.FunctionCall) goja.Value {
	u.requireJudged("check()")
	conditions := u.named("check", call.Argument(1))
	tags := u.Tags(u.named("tags", call.Argument(2)))
	if !conditions.Given() {
		conditions.Fail("give a value and its conditions, as in check(turn, { good: (t) => t.good })")
	}
	all := true
	for _, name := range conditions.Keys() {
		passed := u.checkOne(conditions.Get(name), call.Argument(0), withTag(tags, "check", name))
		all = all && passed
	}
	return u.rt.ToValue(all)
}

func (u *user) checkOne(condition js.Value, subject goja.Value, tags record.Tags) (passed bool) {
	outcome := condition.Raw
	if callable, ok := goja.AssertFunction(outcome); ok {
		var err error
		outcome, err = callable(goja.Undefined(), subject)
		if err != nil {
			if u.ctx.Err() == nil {
				u.countCheck(false, tags)
			}
			panic(err)
		}
	}
	if isPromise(outcome) { // a promise is truthy, so the check would always pass
		condition.Fail("a condition cannot be async")
	}
	passed = outcome != nil && outcome.ToBoolean()
	u.countCheck(passed, tags)
	return passed
}

func (u *user) countCheck(passed bool, tags record.Tags) {
	measured := u.measure(checksMetric, oneIf(passed), tags)
	if measured {
		u.session.checks.count(tags["group"], tags["check"], passed)
	}
}

func (u *user) group(call goja.FunctionCall) goja.Value {
	u.requireRunning("group()")
	name := u.named("group", call.Argument(0))
	body := u.named("group", call.Argument(1))
	if strings.Contains(name.Text(), groupSeparator) {
		name.Fail(fmt.Sprintf("a name cannot hold %q", groupSeparator))
	}
	outer := u.tags
	began := time.Now()
	defer func() { u.leaveGroup(outer["group"]) }()
	u.tags = withTag(outer, "group", outer["group"]+groupSeparator+name.Text())
	value := body.Func()()
	if isPromise(value) { // what follows its first await would lose the tag
		body.Fail("its function cannot be async")
	}
	u.measure(groupDuration, millisSince(began), u.tags)
	return value
}

// leaveGroup goes back to the outer group. It keeps any tag that the script has set meanwhile.
func (u *user) leaveGroup(outer string) {
	u.tags = withTag(u.tags, "group", outer)
	if outer == "" {
		delete(u.tags, "group")
	}
}

func (u *user) sleep(call goja.FunctionCall) goja.Value {
	u.requireRunning("sleep()")
	given := u.named("sleep", call.Argument(0))
	// Pacing, as in sleep(5 - elapsed), goes below zero when the agent is slow.
	seconds := given.Number(-js.Year.Seconds(), js.Year.Seconds())
	u.sleepUntil(time.Now().Add(time.Duration(seconds * float64(time.Second))))
	return goja.Undefined()
}

func (u *user) fail(call goja.FunctionCall) goja.Value {
	message := "fail() was called"
	if !goja.IsUndefined(call.Argument(0)) {
		message = u.show(call.Argument(0))
	}
	js.Throw(u.rt, message)
	return nil
}

// randomSeed is the only way to make Math.random repeat. --seed does not, because scripts make
// run ids with it, and an agent answers a repeated id from its cache (Q5).
func (u *user) randomSeed(call goja.FunctionCall) goja.Value {
	seed := u.named("randomSeed", call.Argument(0)).Count(-1<<53, 1<<53)
	u.rt.SetRandSource(rand.New(rand.NewPCG(uint64(seed), 0)).Float64)
	return goja.Undefined()
}
