package script_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/script"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

func TestEveryKindOfInterruptIsResumed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, answer, resume, input string }{
		{"approval", `{decision: 'approve'}`, `{"decision":"approve"}`, ""},
		{"approval", `{decision: 'reject', message: 'đắt'}`, `{"decision":"reject","message":"đắt"}`, ""},
		{"approval", ``, `{"decision":"approve"}`, ""},
		{
			"choice",
			`{decision: 'respond', answers: ['a', 'b']}`,
			`{"decision":"respond","message":"a, b","answers":["a","b"]}`,
			"a, b",
		},
		{
			"input",
			`{decision: 'respond', message: 'Huế'}`,
			`{"decision":"respond","message":"Huế","answers":["Huế"]}`,
			"Huế",
		},
		{"review", `{decision: 'approve'}`, `{"decision":"approve"}`, ""},
		{"review", `{decision: 'reject'}`, `{"decision":"reject"}`, ""},
		{
			"review",
			`{decision: 'respond', message: 'sửa'}`,
			`{"decision":"respond","message":"sửa","answers":["sửa"]}`,
			"sửa",
		},
		{
			"review",
			`{decision: 'edit', editedAction: {name: 'book', args: {n: 2}}}`,
			`{"decision":"edit","editedAction":{"name":"book","args":{"n":2}}}`,
			"",
		},
		{"authorization", `{decision: 'authorized'}`, `{"decision":"authorized"}`, ""},
	} {
		o := run(t, iteration(fmt.Sprintf(`
const paused = chat.send('[fake: interrupt=%s]');
console.log(paused.interrupt.kind, chat.resume(%s).outcome);`, c.kind, c.answer)))
		seen := o.is(record.Pass).printed(c.kind + " success").fake.seen()
		resume, _ := json.Marshal(seen[1].Resume)
		newRunOnSameThread := seen[1].ThreadID == seen[0].ThreadID && seen[1].RunID != seen[0].RunID
		if string(resume) != c.resume || seen[1].Input != c.input || !newRunOnSameThread {
			t.Errorf("%s %s: sent %s in %+v", c.kind, c.answer, resume, seen)
		}
	}
}

func TestOnlyTheFirstTurnOfAForkCarriesHistory(t *testing.T) {
	t.Parallel()
	o := run(t, iteration(`
const first = chat.send('một'), branch = chat.fork();
chat.send('hai');
console.log(branch.send('ba').threadId === branch.threadId, first.threadId === chat.threadId);
branch.send('bốn');`))
	seen := o.is(record.Pass).printed("true true").fake.seen()
	history := seen[2].History
	if len(history) != 2 || history[0] != (contract.Message{Role: "user", Content: "một"}) ||
		history[1].Role != "assistant" || !strings.Contains(history[1].Content, "một") {
		t.Errorf("the fork's history: %+v", history)
	}
	onBranch := strings.HasPrefix(seen[2].ThreadID, seen[0].ThreadID+":") && seen[3].ThreadID == seen[2].ThreadID
	if !onBranch || seen[1].History != nil || seen[3].History != nil {
		t.Errorf("%+v", seen)
	}
}

func TestATurnCarriesWhatTheScriptChose(t *testing.T) {
	t.Parallel()
	file := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "nội dung tệp") })
	flags := client.Config{Header: http.Header{"A": {"flag"}, "B": {"flag"}, "C": {"flag"}}}
	o := trial{agent: flags, Config: script.Config{Text: iteration(`
const agent = new Agent({ headers: { b: 'agent', c: 'agent' }, agentId: '9007199254740993', workspaceId: 'w' });
const turn = agent.conversation({ threadId: 't', userId: 'u' }).send('đọc', {
  runId: 'r',
  headers: { c: 'turn' },
  attachments: [{ id: 'f', url: '` + file + `', name: 'a.txt', mime: 'text/plain', sizeBytes: 16 }],
});
console.log(turn.runId, turn.answer.includes('nội dung tệp'), agent.health().state);`)}}.run(t.Context(), t)
	sent := o.is(record.Pass).printed("r true ok").fake.seen()[0]
	ids := []string{sent.RunID, sent.ThreadID, sent.UserID, sent.AgentID, sent.WorkspaceID}
	got := fmt.Sprint(ids, sent.header["A"], sent.header["B"], sent.header["C"], sent.Attachments)
	if want := "[r t u 9007199254740993 w] [flag] [agent] [turn] [{f " + file + " a.txt text/plain 16}]"; got != want {
		t.Errorf("sent %s\nwant %s", got, want)
	}
}

func TestAnotherOriginGetsNoneOfTheFlagsHeaders(t *testing.T) {
	t.Parallel()
	other := startFake(t)
	o := trial{
		agent:  client.Config{Header: http.Header{"X-Key": {"hush-hush"}}},
		Config: script.Config{Text: iteration(`new Agent({ url: '` + other.url + `' }).conversation().send('a')`)},
	}.run(t.Context(), t).is(record.Pass)
	key := other.seen()[0].header.Get("X-Key")
	if key != "" || len(o.fake.seen()) > 0 || !slices.Equal(o.session.Targets(), []string{other.url}) {
		t.Errorf("the key is %q, and the targets %v", key, o.session.Targets())
	}
}

func TestAFailedTurnIsAVerdictAndNoException(t *testing.T) {
	t.Parallel()
	o := run(t, iteration(`
const show = (turn) => console.log(turn.good, turn.outcome, turn.code);
show(chat.send('[fake: status=503]'));
show(chat.send('[fake: run-error]'));
show(new Agent({ limits: { ttfbTimeout: '50ms' } }).conversation().send('[fake: late-first-frame=1m]'));
const { findings } = chat.send('[fake: missing-terminal]');
console.log(findings.filter((f) => f.severity === 'error').map((f) => f.id));`))
	o.is(record.Fail).printed(
		"false failed UPSTREAM_UNAVAILABLE",
		"false agent_error undefined",
		"false failed TTFB_TIMEOUT",
		`["missing-terminal"]`,
	)
}

func TestATurnActsAsAPlainObject(t *testing.T) {
	t.Parallel()
	run(t, iteration(`
const turn = chat.send('a');
turn.mine = 1, turn.frames = 0, turn.findings.push('x');
delete turn.answer;
const copy = JSON.parse(JSON.stringify({ ...turn }));
console.log(copy.good, copy.mine, copy.frames, copy.findings.pop());
console.log('answer' in copy, 'code' in turn, turn.hasOwnProperty('runId'));`)).
		printed("true 1 0 x", "false false true")
}

func TestStopIsNeitherGoodNorBad(t *testing.T) {
	t.Parallel()
	o := run(t, iteration(`
const timed = chat.send('[fake: slow=1m]', { cancelAfter: '50ms' });
const third = chat.send('a', { onFrame: (_, info) => info.number < 3 });
const inTime = chat.send('b', { cancelAfter: '1m' });
console.log(timed.outcome, timed.timings.total_ms >= 50, third.outcome, third.frames, inTime.outcome);`))
	o.is(record.Pass).printed("cancelled true cancelled 3 success")
	if o.Turns.Cut != 0 || o.Metrics[record.Good].Samples != 1 {
		t.Errorf("%+v", o.Turns)
	}
}

func TestOnFrameSeesEveryFrame(t *testing.T) {
	t.Parallel()
	run(t, iteration(`
let count = 0, text = '', last;
const turn = chat.send('[fake: malformed-frame]', { onFrame(frame, info) {
  count++, last = frame.type;
  if (frame.type === 'TEXT_MESSAGE_START') text = '';
  if (frame.type === 'TEXT_MESSAGE_CONTENT') text += frame.delta;
  if (info.dropped) console.log(frame, info.why);
} });
console.log(count === turn.frames, text === turn.answer, last);`)).
		printed("{} malformed-frame", "true true RUN_FINISHED")
}

func TestAnExceptionInOnFrameStillRecordsTheTurn(t *testing.T) {
	t.Parallel()
	o := run(t, iteration(`
try { chat.send('a', { onFrame() { throw new Error('mine'); } }); } catch (e) { console.log(e.message); }
console.log(chat.send('b').good);`))
	o.printed("mine", "true")
	if o.Turns.Started != 2 || o.Turns.Outcomes[contract.Cancelled] != 1 {
		t.Errorf("%+v", o.Turns)
	}
}

func TestIterationsTakeThePromptsInTurn(t *testing.T) {
	t.Parallel()
	set, _ := new(prompts.Reader).Parse("p.csv", "conversation,input\n1,a\n2,b\n1,c")
	text := imports + `
export const options = { iterations: 3 };
export default () => console.log(prompt(), prompts(), prompts(3));`
	trial{Config: script.Config{Text: text}, host: script.Host{Prompts: set}}.run(t.Context(), t).
		printed(`a ["a","c"] ["a","c","b"]`, `b ["b"] ["b","a","c"]`, `a ["a","c"] ["a","c","b"]`)
}

// Under StrictEgress an http URL is refused before any lookup, so nothing leaves this machine.
func TestTheCostGuardHoldsAScriptThatSendsMoreThanItsPlan(t *testing.T) {
	t.Parallel()
	c := trial{
		Config: script.Config{Text: iteration(`for (;;) try { chat.send('a'); } catch {}`)},
		agent:  client.Config{URL: "http://agent.invalid", StrictEgress: true},
		budget: budget.New(3),
	}
	if o := c.run(t.Context(), t).has("max-turns", record.Unknown, "after 3 turns"); o.Turns.Started != 3 {
		t.Errorf("%+v", o.Turns)
	}

	c.Text = iteration(`new Agent({ url: 'http://agent.invalid' }).conversation().send('a')`)
	c.agent.URL = ""
	c.budget = budget.New(0)
	c.budget.Expect(budget.FreeTurns + 1)
	if o := c.run(t.Context(), t); o.Turns.Started != 0 || c.budget.Refusal() == nil {
		t.Errorf("%+v, %v", o.Turns, c.budget.Refusal())
	}
}
