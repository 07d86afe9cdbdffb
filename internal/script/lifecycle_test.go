package script_test

import (
	"strings"
	"testing"

	"fptload/internal/record"
)

func TestEachUserAndTeardownGetACopyOfSetupsResult(t *testing.T) {
	t.Parallel()
	run(t, imports+`
export const options = { scenarios: { a: { executor: 'per-vu-iterations', vus: 2 } } };
export async function setup() { console.log('setup', __VU); return { n: await 1 }; }
export default function (data) { console.log('user', data.n++); new Agent().conversation().send('a'); }
export function teardown(data) { console.log('teardown', __VU, data); }`).
		is(record.Pass).printed("setup 0", "user 1", "user 1", `teardown 0 {"n":1}`)
}

func TestAFailedSetupSendsNoLoadAndAFailedTeardownDoesNotPass(t *testing.T) {
	t.Parallel()
	for name, turns := range map[string]int{"setup": 0, "teardown": 1} {
		o := run(t, iteration(`chat.send('a')`)+"\nexport const "+name+" = () => fail('no token');")
		o.is(record.Unknown).has(name, record.Unknown, "s.js:3: Error: no token").logged("error ")
		if len(o.fake.seen()) != turns {
			t.Errorf("%s: %d turns", name, len(o.fake.seen()))
		}
	}
}

func TestAbortFailsTheRunAndCannotBeCaught(t *testing.T) {
	t.Parallel()
	text := iteration(`chat.send('a'); try { exec.test.abort('enough'); } finally { console.log('went on'); }`)
	o := run(t, text+`export const options = { duration: '1h' };`)
	o.is(record.Fail).has("aborted", record.Fail, "enough").printed()
}

func TestHandleSummaryGetsTheJudgedRun(t *testing.T) {
	t.Parallel()
	o := run(t, iteration(`check(chat.send('a'), { good: (t) => t.good }); waits.add(4);`)+`
const waits = new Trend('waits', true);
export const options = {
  summaryTrendStats: ['max', 'p(99.9)'],
  thresholds: { waits: ['max<5', 'min>4'], 'http_req_duration{a:b}': ['max<5'] },
};
export const setup = () => 7;
export const handleSummary = ({ metrics: m, ...data }) => ({
  stdout: JSON.stringify([
    data.result, data.setup_data, data.root_group.checks.map(({ id, path, ...counts }) => counts),
    m.waits, m.agent_good.values, m['http_req_duration{a:b}'],
  ]),
});`)
	want := `["fail",7,[{"name":"good","passes":1,"fails":0}],` +
		`{"type":"trend","contains":"time","values":{"max":4,"p(99.9)":4},` +
		`"thresholds":{"max<5":{"ok":true},"min>4":{"ok":false}}},` +
		`{"fails":0,"passes":1,"rate":1},` +
		`{"type":"trend","contains":"time","values":{},"thresholds":{"max<5":{"ok":false}}}]`
	if texts, err := o.session.Summary(t.Context(), &o.Facts, o.Verdict); err != nil || texts["stdout"] != want {
		t.Errorf("%v\n got %s\nwant %s", err, texts["stdout"], want)
	}
}

func TestHandleSummaryThatGoesWrong(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`({ 'out.json': data })`:               "must return an object of strings",
		`data.no.field`:                        "s.js:1: TypeError",
		`new Agent().conversation().send('a')`: "a turn does not work in handleSummary",
		`check(1, { a: false })`:               "check() does not work in handleSummary",
	} {
		o := run(t, imports+`export default () => {}; export const handleSummary = (data) => `+body)
		if _, err := o.session.Summary(
			t.Context(),
			&o.Facts,
			o.Verdict,
		); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", body, err)
		}
	}
}
