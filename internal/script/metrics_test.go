package script_test

import (
	"testing"

	"fptload/internal/record"
)

func TestThresholdsSeeOnlyTheSamplesWithTheirTags(t *testing.T) {
	t.Parallel()
	o := run(t, imports+`
export const options = {
  tags: { team: 'x' },
  scenarios: {
    good: { executor: 'shared-iterations', iterations: 3, tags: { tier: 'gold' } },
    bad: { executor: 'shared-iterations', iterations: 2, exec: 'bad' },
  },
  thresholds: {
    'agent_good{scenario:good}': ['rate==1'], 'agent_good{scenario:bad}': ['rate>0'], 'agent_ttfb{tier:tin}': 'max<1',
    'agent_turns{team:x}': ['count==8'], 'agent_turns{tier:gold}': ['count==6'],
    'agent_turns{group:::outer::inner}': ['count==3'],
    'agent_turns{step:2, group:::outer}': ['count==3'], 'agent_turns{code:UPSTREAM_UNAVAILABLE}': ['count==2'],
    'checks{check:good}': ['rate==1'], 'group_duration{group:::outer}': ['count==3'],
  },
};
const agent = new Agent();
export default () => group('outer', () => {
  check(group('inner', () => agent.conversation().send('a')), { good: (t) => t.good, never: () => false });
  agent.conversation().send('b', { tags: { step: 2 } });
});
export const bad = () => agent.conversation().send('[fake: status=500]');`)
	notPassing := map[string]record.Status{
		"agent_good{scenario:bad}: rate>0": record.Fail,
		"agent_ttfb{tier:tin}: max<1":      record.Unknown,
	}
	for _, check := range o.Checks {
		want, listed := notPassing[check.ID]
		if !listed {
			want = record.Pass
		}
		if check.Status != want {
			t.Errorf("%+v", check)
		}
	}
	o.is(record.Fail)
	if len(o.Checks) != 10 {
		t.Errorf("%+v", o.Checks)
	}
}

func TestAFailedCheckAloneOnlyWarns(t *testing.T) {
	t.Parallel()
	script := iteration(`console.log(check(chat.send('a'), { good: (t) => t.good, short: (t) => t.answer === '' }))`)
	run(t, script).is(record.Pass).printed("false").warned(`the check "short" failed 1 of 1 times`)
	run(t, script+`export const options = { thresholds: { checks: ['rate==1'] } };`).is(record.Fail)
}

func TestMetricsOfTheScriptsOwn(t *testing.T) {
	t.Parallel()
	run(t, imports+`
const counter = new Counter('c'), gauge = new Gauge('g'), rate = new Rate('r'), trend = new Trend('t', true);
export const options = { iterations: 4, thresholds: {
  c: ['count==10'], 'c{odd:true}': ['count==4'], g: ['value==4', 'min==1'], r: ['rate==0.25'],
  t: ['avg==2.5', 'med==2', 'p(99.9)==4', 'count==4'],
} };
export default function () {
  const n = __ITER + 1;
  counter.add(n, { odd: n % 2 === 1 }), gauge.add(n), rate.add(n === 1), trend.add(n);
  trend.add(new Agent().conversation().send('a').timings.no_such_ms);
}`).is(record.Pass).warned("a sample of t was not a finite number")
}

func TestATagWithEndlessValuesIsCapped(t *testing.T) {
	t.Parallel()
	o := run(t, imports+`
const counter = new Counter('c');
export const options = { thresholds: { 'c{id:4999}': ['count==1'] } };
export default function () {
  for (let id = 0; id < 5000; id++) counter.add(1, { id }), check(id, { ['is ' + id]: true });
}`)
	o.warned(`the tag "id" has over 100 values`).has("c{id:4999}: count==1", record.Pass, "")
	if len(o.Tags["id"]) != 101 || len(o.Tags["check"]) != 101 {
		t.Errorf("%d and %d values are kept", len(o.Tags["id"]), len(o.Tags["check"]))
	}
}
