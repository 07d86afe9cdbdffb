package script_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/script"
)

func TestAnExceptionEndsItsIterationAndIsShownOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ line, want string }{
		{`throw new Error('no ' + __ITER)`, "Error: no 0"},
		{`fail('gave up')`, "Error: gave up"},
		{`await null; chat.no.field`, "TypeError: Cannot read property 'field' of undefined"},
		{`Promise.reject(new Error('unheard'))`, "Error: unheard"},
		{`setTimeout(() => fail('late'), 1)`, "Error: late"},
		{`(function again() { again(); })()`, "calls nest over 2000 deep"},
		{`(function again() { group('g', again); })()`, "calls nest over 2000 deep"},
		{`check(1, { a: (n) => n.b.c })`, "TypeError"},
		{`check(1, { a: async () => false })`, "check.a: a condition cannot be async"},
		{`chat.send(7)`, "send: give a string, not 7"},
		{
			`chat.send('a', { cancelafter: 1 })`,
			`send.cancelafter: unknown option "cancelafter"; did you mean "cancelAfter"?`,
		},
		{`chat.resume({ decision: 'approve' })`, "resume: there is no interrupt to answer"},
		{
			`chat.send('Đặt vé'); chat.resume({ decision: 'edit' })`,
			"resume: an interrupt of kind approval takes the decision approve or reject",
		},
		{`chat.send('a', { onFrame: () => chat.send('b') })`, "Error: send() cannot be called from the onFrame"},
		{`new Agent({ agentId: 9007199254740993 })`, "Agent.agentId: give a string"},
		{`sleep('3s')`, "sleep: give a number"},
		{`open('a.txt')`, "Error: open() works only in init code"},
		{`http.cookieJar().set('localhost', 'a', 'b')`, "url: give a URL that starts with http"},
	} {
		t.Run(c.line, func(t *testing.T) {
			o := run(t, imports+`export const options = { iterations: 4 };
export default async function () {
const chat = new Agent().conversation(); if (__ITER === 3) return console.log(chat.send('a').good);
`+c.line+"\n}")
			o.is(record.Unknown).has("script-errors", record.Unknown, "3 iterations threw")
			o.logged("error   s.js:4: " + c.want).logged("    4 | " + c.line)
			if !slices.Contains(o.lines(), "true") {
				t.Errorf("the user did not go on:\n%s", &o.log)
			}
		})
	}
}

func TestAThrownValueNeedNotBeAnError(t *testing.T) {
	t.Parallel()
	run(t, iteration("\nthrow { code: 7 }")).logged(`s.js:2: {"code":7}`)
	run(t, iteration("\nthrow { toJSON: fail, toString: fail }")).logged("s.js:2: an exception that cannot be printed")
}

func TestAPromiseThatNothingSettlesIsAnError(t *testing.T) {
	t.Parallel()
	run(t, `export default () => new Promise(() => {})`).has("script-errors", record.Unknown, "nothing will settle")
}

func TestEndlessCodeEndsWithTheRunAndDoesNotPass(t *testing.T) {
	if testing.Short() {
		t.Skip("it spins for 3 s")
	}
	t.Parallel()
	for _, line := range []string{
		`for (;;) try { while (Date.now()); } catch {} finally { continue; }`,
		`(async () => { for (;;) await null; })()`,
		`chat.send('b', { onFrame() { while (Date.now()); } })`,
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			text := iteration("console.log(chat.send('a').good);\n"+line) + `
export const options = { scenarios: { a: { executor: 'constant-vus', duration: '1s', gracefulStop: '2s' } } };`
			run(t, text).is(record.Unknown).has("script-errors", record.Unknown, "s.js:2: this code was still running")
		})
	}
}

func TestCtrlCEndsWhateverIsRunning(t *testing.T) {
	if testing.Short() {
		t.Skip("teardown spins for 3 s")
	}
	t.Parallel()
	const stuck = `console.log('now'); for (;;);`
	const longTurn = `
chat.send('[fake: slow=1h]', { onFrame: (_, info) => { if (info.number === 1) console.log('now'); } });
console.log('woke');`
	for name, text := range map[string]string{
		"a loop":      iteration(stuck),
		"a sleep":     iteration(`console.log('now'); sleep(3600); console.log('woke');`),
		"a turn":      iteration(longTurn),
		"timers":      iteration(`console.log('now'); (function again() { setTimeout(again, 0); })();`),
		"setup":       iteration(``) + `export function setup() {` + stuck + `}`,
		"teardown":    iteration(``) + `export function teardown() {` + stuck + `}`,
		"a user init": iteration(``) + `if (__VU === 1) {` + stuck + `}`,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			o := trial{Config: script.Config{Text: text}, onLog: func(string) { cancel() }}.run(ctx, t)
			o.is(record.Unknown)
			if !o.Interrupted || strings.Contains(o.log.String(), "woke") {
				t.Errorf("%+v\n%s", o.Checks, &o.log)
			}
		})
	}
}

func TestEndlessInitCodeEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := script.Load(ctx, script.Config{Path: "s.js", Text: `for (;;); export default () => {};`}); err == nil {
		t.Error("it loaded")
	}
}

func TestJSONThatNestsTooDeepThrows(t *testing.T) {
	t.Parallel()
	run(t, iteration(`
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const tryTo = (f) => { try { return f(); } catch (e) { return e.message.split(':')[0]; } };
const deepest = JSON.parse(nested(1000));
console.log(JSON.stringify(deepest) === nested(1000), JSON.parse('"' + nested(2000) + '"').length);
console.log(tryTo(() => JSON.parse('['.repeat(100000))), tryTo(() => JSON.stringify([deepest])));
console.log(tryTo(() => JSON.stringify({ a: deepest }, ['a'])), [deepest]);
console.log(JSON.stringify(Array(2000).fill({})).length, JSON.stringify({ a: 1, b: 2 }, ['b']));
console.log(JSON.stringify({ a: 1 }, function (key, value) { return key ? this[key] + 1 : value; }));
console.log(JSON.parse('[1]', (key, value) => (key ? value + 1 : value)));`)).printed(
		"true 4000", "JSON.parse JSON.stringify", "JSON.stringify [object Array]", `6001 {"b":2}`, `{"a":2}`, "[2]")
}
