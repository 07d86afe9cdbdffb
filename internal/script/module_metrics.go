package script

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

type metric struct {
	name   string
	kind   record.Kind
	isTime bool
}

// The metrics that every script has, besides those of turns.
const (
	checksMetric      = record.ScriptChecks
	iterationsMetric  = "iterations"
	iterationDuration = "iteration_duration"
	droppedIterations = "dropped_iterations"
	groupDuration     = "group_duration"
	httpRequests      = "http_reqs"
	httpDuration      = "http_req_duration"
	httpFailed        = record.RequestFailed
	sseEvents         = "sse_event"
)

// More such metrics. A script may declare a metric with one of these names, and then gets its own.
const (
	httpBlocked     = "http_req_blocked"
	httpConnecting  = "http_req_connecting"
	httpHandshaking = "http_req_tls_handshaking"
	httpSending     = "http_req_sending"
	httpWaiting     = "http_req_waiting"
	httpReceiving   = "http_req_receiving"
	dataSent        = "data_sent"
	dataReceived    = "data_received"
	activeUsers     = "vus"
	madeUsers       = "vus_max"
)

var optionalMetrics = []metric{
	{httpBlocked, record.Trend, true},
	{httpConnecting, record.Trend, true},
	{httpHandshaking, record.Trend, true},
	{httpSending, record.Trend, true},
	{httpWaiting, record.Trend, true},
	{httpReceiving, record.Trend, true},
	{dataSent, record.Counter, false},
	{dataReceived, record.Counter, false},
	{activeUsers, record.Gauge, false},
	{madeUsers, record.Gauge, false},
}

func hasMetric(metrics []metric, name string) bool {
	return slices.ContainsFunc(metrics, func(m metric) bool { return m.name == name })
}

var builtinMetrics = []metric{
	{checksMetric, record.Rate, false},
	{iterationsMetric, record.Counter, false},
	{iterationDuration, record.Trend, true},
	{droppedIterations, record.Counter, false},
	{groupDuration, record.Trend, true},
	{httpRequests, record.Counter, false},
	{httpDuration, record.Trend, true},
	{httpFailed, record.Rate, false},
	{sseEvents, record.Counter, false},
}

func metricClass(kind record.Kind) func(*user) goja.Value {
	return func(u *user) goja.Value {
		return u.rt.ToValue(func(call goja.ConstructorCall) *goja.Object {
			u.requireInit("making a metric")
			name := u.named("metric", call.Argument(0))
			m := metric{name.Text(), kind, call.Argument(1).ToBoolean()}
			u.declare(m, name)
			add := func(call goja.FunctionCall) goja.Value { return u.addSample(m.name, call) }
			return js.Extend(u.rt, call.This).With("name", m.name).With("add", add).Object
		})
	}
}

// addSample is the add method of a script's metric.
func (u *user) addSample(name string, call goja.FunctionCall) goja.Value {
	u.requireJudged(name + ".add()")
	// null and ” would become 0. As NaN they are left out, with a warning.
	value := math.NaN()
	if given := u.named(name, call.Argument(0)); given.Given() && given.Raw.String() != "" {
		value = given.Raw.ToFloat()
	}
	u.measure(name, value, u.Tags(u.named("tags", call.Argument(1))))
	return u.rt.ToValue(!math.IsNaN(value))
}

// declare adds a metric to the script, or throws if it cannot be added.
func (u *user) declare(m metric, name js.Value) {
	s := u.script
	isSame := func(other metric) bool { return other.name == m.name && other.kind == m.kind }
	switch {
	case slices.ContainsFunc(builtinMetrics, isSame):
		// As in k6, the script then adds to the built-in metric.
	case hasMetric(builtinMetrics, m.name):
		name.Fail(fmt.Sprintf("%q is built in; pick another name", m.name))
	case slices.Contains(s.metrics, m): // the first user has declared it
	case u.session != nil:
		name.Fail(fmt.Sprintf("%q was not made when __VU was 0; every user must make the same metrics", m.name))
	default:
		trial := record.NewCollector(record.NewFacts())
		name.Must(declareAll(trial, s.metrics))
		name.Must(trial.Declare(m.name, m.kind, m.isTime))
		s.metrics = append(s.metrics, m)
	}
}

// measure records a sample. During the warm-up it records nothing, and reports false.
func (u *user) measure(name string, value float64, tags record.Tags) bool {
	if u.engine.WarmingUp(time.Now()) {
		return false
	}
	u.engine.Add(name, value, tags)
	return true
}

// measureOptional is measure for one of optionalMetrics.
func (u *user) measureOptional(name string, value float64, tags record.Tags) {
	if !hasMetric(u.script.metrics, name) {
		u.measure(name, value, tags)
	}
}

func oneIf(truth bool) float64 {
	if truth {
		return 1
	}
	return 0
}

func millisSince(began time.Time) float64 { return contract.Span(time.Since(began)).Millis() }

// maxTagLength bounds what one tag can add to a summary. The collector bounds how many there are.
const maxTagLength = 200

func clipTag(text string) string {
	if len(text) <= maxTagLength {
		return text
	}
	return plain.Excerpt(text, maxTagLength)
}

// withTag is a copy of tags with one more.
func withTag(tags record.Tags, name, value string) record.Tags {
	all := make(record.Tags, len(tags)+1)
	maps.Copy(all, tags)
	all[clipTag(name)] = clipTag(value)
	return all
}

// readTags adds the script's tags in v to tags, which it does not change.
func readTags(tags record.Tags, v js.Value) record.Tags {
	given := v.Strings()
	if given == nil {
		return tags
	}
	all := record.Tags{}
	maps.Copy(all, tags)
	for name, value := range given {
		all[clipTag(name)] = clipTag(value)
	}
	return all
}

// Tags implements fptagent.Host.
func (u *user) Tags(v js.Value) record.Tags { return readTags(u.tags, v) }
