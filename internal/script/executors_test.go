package script_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"fptload/internal/record"
	"fptload/internal/script"
	"fptload/internal/wire/client"
)

// onFakeClock runs a script that sends nothing, so that its times are exact.
func onFakeClock(t *testing.T, text string, then func(*outcome)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := trial{Config: script.Config{Text: text}, agent: client.Config{URL: "http://127.0.0.1"}}
		then(c.run(t.Context(), t))
	})
}

func TestEveryExecutorArrivesOnItsPlan(t *testing.T) {
	scenario := func(body string) string { return "scenarios: { a: { executor: " + body + " } }" }
	const upAndDown = `'ramping-vus', startVUs: 0, stages: [{duration: 800, target: 2}, {duration: 1500, target: 0}]`
	// An iteration takes a second. The starts are in milliseconds.
	for _, want := range []struct {
		options      string
		starts       []int
		dropped, cut int
	}{
		{options: `vus: 2`, starts: []int{0, 0}},
		{options: `vus: 2, iterations: 5`, starts: []int{0, 0, 1000, 1000, 2000}},
		{options: `vus: '2', duration: '1.5s'`, starts: []int{0, 0, 1000, 1000}},
		{options: `iterations: 5, duration: 1500`, starts: []int{0, 1000}, dropped: 3},
		{options: `stages: [{duration: 2400, target: 3}]`, starts: []int{0, 1000, 1200, 2000, 2200}},

		{options: scenario(`'shared-iterations', vus: 2, iterations: 3`), starts: []int{0, 0, 1000}},
		{
			options: scenario(`'shared-iterations', iterations: 4, maxDuration: '1.5s'`),
			starts:  []int{0, 1000},
			dropped: 2,
		},
		{options: scenario(`'per-vu-iterations', vus: 2, iterations: 3`), starts: []int{0, 0, 1000, 1000, 2000, 2000}},
		{options: scenario(`'constant-vus', duration: '2.5s', startTime: '1m'`), starts: []int{60000, 61000, 62000}},
		{
			options: scenario(`'constant-vus', vus: 2, duration: '1.5s', gracefulStop: '100ms'`),
			starts:  []int{0, 0, 1000, 1000},
			cut:     2,
		},
		// User 1 works from 0.4 s to 2.3 s, and user 2 from 0.8 s to 1.55 s.
		{options: scenario(upAndDown), starts: []int{400, 800, 1400}},
		{options: scenario(upAndDown + `, gracefulRampDown: 0`), starts: []int{400, 800, 1400}, cut: 1},

		{
			options: scenario(`'constant-arrival-rate', rate: 4, duration: '1.5s', preAllocatedVUs: 1, maxVUs: 9`),
			starts:  []int{0, 250, 500, 750, 1000, 1250},
		},
		{
			options: scenario(`'constant-arrival-rate', rate: 30, timeUnit: '1m', duration: '5s', preAllocatedVUs: 1`),
			starts:  []int{0, 2000, 4000},
		},
		{
			options: scenario(`'constant-arrival-rate', rate: 2.5, duration: '2s', preAllocatedVUs: 1`),
			starts:  []int{0, 1200},
			dropped: 3,
		},
		// The rate is 2t, so arrival n comes at √n seconds; then it holds at 4.
		{
			options: scenario(`'ramping-arrival-rate', preAllocatedVUs: 9,
				stages: [{duration: '2s', target: 4}, {duration: '0.5s', target: 4}]`),
			starts: []int{0, 1000, 1414, 1732, 2000, 2250},
		},
		{
			options: scenario(`'ramping-arrival-rate', preAllocatedVUs: 9,
				startRate: 2, stages: [{duration: '2s', target: 0}]`),
			starts: []int{0, 585},
		},

		{
			options: `scenarios: {
				a: {executor: 'shared-iterations', iterations: 2},
				b: {executor: 'shared-iterations', startTime: 300},
			}`,
			starts: []int{0, 300, 1000},
		},
	} {
		text := imports + `export const options = {` + want.options + `};
const zero = Date.UTC(2000, 0);
export default () => { console.log(Date.now() - zero); sleep(1); }`
		onFakeClock(t, text, func(o *outcome) {
			var starts []int
			for _, line := range o.lines() {
				at, _ := strconv.Atoi(line)
				starts = append(starts, at)
			}
			done := int(o.Metrics["iterations"].Sum)
			dropped := int(o.Metrics["dropped_iterations"].Sum)
			droppedRight := dropped == want.dropped && int(o.Turns.Dropped) == dropped
			if !slices.Equal(starts, want.starts) || done != len(starts)-want.cut || !droppedRight {
				t.Errorf("starts %v, %d done, %d dropped; want %+v", o.lines(), done, dropped, want)
			}
		})
	}
}

func TestScenariosHaveTheirOwnFunctionVariablesAndUsers(t *testing.T) {
	onFakeClock(t, imports+`
export const options = { scenarios: {
  first: { executor: 'per-vu-iterations', iterations: 2, env: { WHO: 'An' } },
  second: { executor: 'constant-vus', duration: '1.6s', startTime: '5s', exec: 'other' },
} };
function say(name) {
  const { scenario: s, vu, instance } = exec;
  console.log(name, __ENV.WHO, __VU, __ITER, s.name, s.executor, s.iterationInTest, s.progress,
    vu.idInTest, instance.iterationsCompleted, instance.vusActive);
  sleep(1);
}
export default () => say('default');
export const other = () => say('other');`, func(o *outcome) {
		o.printed(
			"default An 1 0 first per-vu-iterations 0 0 1 0 1",
			"default An 1 1 first per-vu-iterations 1 0.5 1 1 1",
			"other undefined 2 0 second constant-vus 0 0 2 2 1",
			"other undefined 2 1 second constant-vus 1 0.625 2 3 1",
		)
	})
}

func TestAbortOnFailWaitsForItsDelay(t *testing.T) {
	onFakeClock(t, imports+`
export const options = {
  duration: '1h',
  thresholds: { checks: [{ threshold: 'rate>0.5', abortOnFail: true, delayAbortEval: '9.5s' }] },
};
export default () => { check(0, { never: false }); sleep(0.3); };
export const teardown = () => console.log('tidied');`, func(o *outcome) {
		o.is(record.Fail).has("aborted", record.Fail, "checks: rate>0.5").printed("tidied")
		if o.Duration.Millis() != 10_000 {
			t.Errorf("it ran for %v", o.Duration)
		}
	})
}

func TestLifecycleFunctionsHaveTheirTimeouts(t *testing.T) {
	for _, name := range []string{"setup", "teardown"} {
		text := imports + strings.ReplaceAll(`
export const options = { NAMETimeout: '5s' };
export const NAME = () => sleep(6);
export default () => {};`, "NAME", name)
		onFakeClock(t, text, func(o *outcome) { o.has(name, record.Unknown, name+"() did not end within 5s") })
	}
}

func TestTimersAndPromisesEndWithinTheIteration(t *testing.T) {
	onFakeClock(t, imports+`export default async () => {
  const began = Date.now();
  clearTimeout(setTimeout(() => console.log('cleared'), 10));
  setTimeout((word) => console.log(word, Date.now() - began), 500, 'last');
  await new Promise((resolve) => setTimeout(resolve, 200));
  console.log('woke', Date.now() - began);
}`, func(o *outcome) {
		o.printed("woke 200", "last 500")
		if o.Metrics["iteration_duration"].Max != 500 {
			t.Errorf("%+v", o.Metrics["iteration_duration"])
		}
	})
}
