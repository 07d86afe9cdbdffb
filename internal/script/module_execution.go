package script

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/base/plain"
	"fptload/internal/record"
)

// info is a read-only object of k6/execution. Its fields are computed at each read.
type info struct {
	user   *user
	fields fields
	// guard throws if the object cannot be read now, such as exec.scenario in init code.
	guard func()
}

type fields map[string]func(u *user) goja.Value

func field[T string | int | int64 | float64](get func(u *user) T) func(*user) goja.Value {
	return func(u *user) goja.Value { return u.rt.ToValue(get(u)) }
}

func (i info) Has(key string) bool       { return i.fields[key] != nil }
func (i info) Keys() []string            { return slices.Sorted(maps.Keys(i.fields)) }
func (info) Set(string, goja.Value) bool { return false }
func (info) Delete(string) bool          { return false }

func (i info) Get(key string) goja.Value {
	if !i.Has(key) {
		return nil
	}
	i.guard()
	return i.fields[key](i.user)
}

var scenarioFields = fields{
	"name":                field(func(u *user) string { return u.scenario.Name }),
	"executor":            field(func(u *user) string { return u.scenario.kind }),
	"startTime":           field(func(u *user) int64 { return u.iteration.Start.UnixMilli() }),
	"iterationInInstance": field(func(u *user) int64 { return u.local }),
	"iterationInTest":     field(func(u *user) int64 { return u.iteration.Number }),
	"progress": field(func(u *user) float64 {
		select {
		case <-u.iteration.Stopping:
			return 1
		default:
			return u.scenario.progress(time.Since(u.iteration.Start), u.iteration.Number)
		}
	}),
}

func scenarioInfo(u *user) goja.Value {
	return u.rt.NewDynamicObject(info{u, scenarioFields, func() {
		if u.engine == nil || u.scenario == nil {
			js.Throw(u.rt, "exec.scenario is known only in an iteration")
		}
	}})
}

var userFields = fields{
	"idInTest":            field(func(u *user) int { return u.id }),
	"idInInstance":        field(func(u *user) int64 { return u.localID }),
	"iterationInScenario": field(func(u *user) int64 { return u.done }),
	"iterationInInstance": field(func(u *user) int64 { return u.done }),
	"tags":                func(u *user) goja.Value { return u.rt.NewDynamicObject(userTags{u}) },
	"metrics": func(u *user) goja.Value {
		metrics := js.NewObject(u.rt).With("tags", u.rt.NewDynamicObject(userTags{u}))
		return metrics.With("metadata", u.rt.NewObject()).Object // metadata reaches no output here
	},
}

// userTags is exec.vu.metrics.tags: the tags that the user's next samples get.
type userTags struct{ user *user }

func (t userTags) Has(name string) bool { return t.Get(name) != nil }
func (t userTags) Keys() []string       { return slices.Sorted(maps.Keys(t.user.tags)) }

func (t userTags) Get(name string) goja.Value {
	if value, set := t.user.tags[name]; set {
		return t.user.rt.ToValue(value)
	}
	return nil
}

func (t userTags) Set(name string, value goja.Value) bool {
	t.user.tags = withTag(t.user.tags, name, t.user.named(name, value).Scalar())
	return true
}

func (t userTags) Delete(name string) bool {
	t.user.tags = maps.Clone(t.user.tags)
	delete(t.user.tags, name)
	return true
}

func userInfo(u *user) goja.Value { return u.rt.NewDynamicObject(info{u, userFields, func() {}}) }

var instanceFields = fields{
	"vusActive":              field(func(u *user) int64 { return u.session.active.Load() }),
	"vusInitialized":         field(func(u *user) int64 { return u.session.made.Load() }),
	"iterationsCompleted":    field(func(u *user) int64 { return u.session.completed.Load() }),
	"iterationsInterrupted":  field(func(u *user) int64 { return u.session.cut.Load() }),
	"currentTestRunDuration": field(func(u *user) float64 { return millisSince(u.session.began) }),
}

func instanceInfo(u *user) goja.Value {
	return u.rt.NewDynamicObject(info{u, instanceFields, func() { u.requireRunning("exec.instance") }})
}

var testFields = fields{
	"abort": function((*user).abort),
	"fail":  function((*user).failRun),
	"options": func(u *user) goja.Value {
		options, _ := js.Parse(u.rt, []byte(cmp.Or(u.script.json, "{}")))
		return options
	},
}

func testInfo(u *user) goja.Value { return u.rt.NewDynamicObject(info{u, testFields, func() {}}) }

func (u *user) withReason(detail string, reason goja.Value) string {
	if goja.IsUndefined(reason) {
		return detail
	}
	return detail + ": " + plain.Quote(u.masker.Mask(u.show(reason)), 400)
}

// failRun fails the run, and lets it go on.
func (u *user) failRun(call goja.FunctionCall) goja.Value {
	u.requireJudged("exec.test.fail()")
	detail := u.withReason("failed by exec.test.fail()", call.Argument(0))
	u.engine.With(func(r *record.Facts) {
		r.Stop = cmp.Or(r.Stop, &record.Check{ID: "failed", Status: record.Fail, Detail: detail})
	})
	return goja.Undefined()
}

func (u *user) abort(call goja.FunctionCall) goja.Value {
	detail := u.withReason("stopped by exec.test.abort()", call.Argument(0))
	if u.engine == nil || u.afterRun {
		js.Throw(u.rt, detail)
	}
	u.engine.Abort(record.Check{ID: "aborted", Status: record.Fail, Detail: detail})
	u.halt()
	return nil
}
