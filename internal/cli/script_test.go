package cli_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

const oneTurnScript = `import { Agent, prompt } from 'k6/x/fptagent';
export default function () { new Agent().conversation().send(__ENV.SAY || prompt()); }
`

// Users have copies of this script, so it must run as it is.
const bookingScript = `import { Agent } from 'k6/x/fptagent';
import { check, sleep } from 'k6';

export const options = { vus: 50, duration: '1m', thresholds: { agent_first_text: ['p(95)<2000'] } };
const agent = new Agent();                  // from the flags, or new Agent({ url, headers, limits })

export default function () {
  const chat = agent.conversation();        // a new threadId; chat.fork() gives a branch
  let turn = chat.send('Đặt vé HAN đi SGN');  // second argument: attachments, tags, cancelAfter, onFrame
  if (turn.outcome === 'interrupt') turn = chat.resume({ decision: 'approve' });
  check(turn, { booked: (t) => t.good && t.answer.includes('SGN') });  // the verdict, plus good and interrupt
  sleep(3);
}
`

func TestScriptBooksOnTheBuiltInAgent(t *testing.T) {
	t.Parallel()
	run, _ := loadRun(t, 0, tempFile(t, "book.js", bookingScript), "--duration", "3s")
	outcomes := run.Turns.Outcomes
	checks := run.Metrics["checks"]
	if outcomes[contract.Interrupted] != 50 || outcomes[contract.Success] != 50 || checks.Sum != 50 ||
		run.Checks[0].ID != "agent_first_text: p(95)<2000" || !strings.Contains(run.Target, "built-in") {
		t.Errorf("%s: %+v, %+v, %+v", run.Target, run.Turns, checks, run.Checks)
	}
}

func TestScriptAndFlagsMeasureAlike(t *testing.T) {
	t.Parallel()
	load := []string{"--url", startStub(t, answerOK).url, "--vus", "3", "--iterations", "30"}
	flags, _ := loadRun(t, 0, load...)
	script, _ := loadRun(t, 0, append(load, tempFile(t, "s.js", oneTurnScript))...)
	for name, m := range flags.Metrics {
		if name == record.Connect || name == record.Gap || name == record.MaxGap {
			continue // their number of samples depends on timing
		}
		other := script.Metrics[name]
		if m.Samples != other.Samples || (!m.Time && m.Sum != other.Sum) {
			t.Errorf("%s: %+v from flags, %+v from a script", name, m, other)
		}
	}
}

func TestScriptOptionsGiveWayToFlags(t *testing.T) {
	t.Parallel()
	const rate = `{ scenarios: {
  a: { executor: 'constant-arrival-rate', rate: 1, duration: '1h', preAllocatedVUs: 1 } } }`
	for _, c := range []struct {
		options, flags string
		turns, status  int
	}{
		{`{}`, ``, 1, exitPass},
		{`{ iterations: __ENV.N }`, `-e N=2 -e N=5`, 5, exitPass},
		{`{ vus: 2, iterations: 7 }`, `--vus 3`, 7, exitPass},
		{`{ vus: 2, duration: '1h' }`, `--iterations 4`, 4, exitPass},
		{`{ duration: '1h' }`, `--max-turns 6`, 6, exitUnknown},
		{`{ vus: 4, iterations: 9 }`, `--shard 2/2`, 4, exitPass},
		{rate, `--rate 20 --duration 500ms --threshold agent_turns{scenario:a}:count==10`, 10, exitPass},
	} {
		s := startStub(t, answerOK)
		path := tempFile(t, "s.js", oneTurnScript+"export const options = "+c.options)
		loadRun(t, c.status, append(strings.Fields(c.flags), path, "--url", s.url)...)
		if len(s.seen()) != c.turns {
			t.Errorf("%s with %s: %d turns, want %d", c.options, c.flags, len(s.seen()), c.turns)
		}
	}
}

func TestScriptThatIsWrongExitsBeforeAnyTraffic(t *testing.T) {
	t.Parallel()
	s := startStub(t, answerOK)
	for _, c := range []struct{ line, flags, want string }{
		{"let a = ;", "", "s.js:3: Unexpected"},
		{"import ws from 'k6/ws';", "", `s.js:3: cannot import "k6/ws"`},
		{"export const options = { vu: 1 };", "", `s.js:3: options.vu: unknown option "vu"`},
		{"export const options = { stages: [{ duration: '1s', target: 1 }] };",
			"--vus 2", "give --duration or --iterations too"},
		{"", "-e hush", "-e: write NAME=value"},
		{"", "--think 1s", "--think is for a run with no script"},
		{"", "--threshold checks{scenario:b}:rate>0", `unknown scenario "b"`},
		{"", "--prompts none.csv", "none.csv: no such file"},
		{"", "--prompts " + tempFile(t, "p.csv", "\nid,text\n1,a"), `p.csv:2: no "input" column; found "id", "text"`},
		// Under --strict-egress an http URL is refused before any lookup, should the guard ever fail.
		{"new Agent({ url: 'http://agent.invalid' });", "--strict-egress --duration 1s", "--max-turns"},
	} {
		args := []string{"run", tempFile(t, "s.js", oneTurnScript+c.line), "--url", s.url}
		cmd := testkit.Command(t, append(args, strings.Fields(c.flags)...)...)
		got := testkit.Wait(t, cmd)
		left, _ := os.ReadDir(cmd.Dir)
		if got.Status != 2 || !strings.Contains(got.Stderr, c.want) ||
			strings.Contains(got.Stderr, "hush") || len(left)+len(s.seen()) > 0 {
			t.Errorf("%+v: %+v, and left %v", c, got, left)
		}
	}
	wantUsageError(t, `did you mean "smoke"?`, "run", "smok")
}

func TestScriptHandleSummaryReplacesTheTerminalsButNotTheStatus(t *testing.T) {
	t.Parallel()
	path := tempFile(t, "s.js", oneTurnScript+`
export const options = { thresholds: { agent_turns: ['count>1'] } };
export const handleSummary = (data) => ({
  stdout: data.result + '\x1b[2J',
  'mine/turns.txt': '' + data.metrics.agent_turns.values.count,
});`)
	cmd := testkit.Command(t, "run", path, "--url", startStub(t, answerOK).url, "--out", "out")
	got := testkit.Wait(t, cmd)
	mine, _ := os.ReadFile(filepath.Join(cmd.Dir, "mine", "turns.txt"))
	_, err := folder.Load(filepath.Join(cmd.Dir, "out"))
	if err != nil || got.Status != 99 || !strings.HasPrefix(got.Stdout, `fail\x1b[2J`) || string(mine) != "1" {
		t.Errorf("%v, %+v, %q", err, got, mine)
	}
	broken := tempFile(t, "s.js", oneTurnScript+`export const handleSummary = (data) => data.no.field;`)
	run, _ := loadRun(t, 98, broken, "--url", startStub(t, answerOK).url)
	if run.Checks[len(run.Checks)-1].ID != "handleSummary" {
		t.Errorf("%+v", run.Checks)
	}
}

func TestScriptThatNeverEndsIsSavedOnCtrlC(t *testing.T) {
	t.Parallel()
	// The JavaScript runtime cannot interrupt a regular expression that backtracks.
	const backtracks = `console.log('now'); /^(?=a)(a+)+\1$/.test('a'.repeat(60) + '!');`
	for _, code := range []string{
		`console.log('now'); for (;;);`,
		backtracks,
		`chat.send('b', { onFrame() { ` + backtracks + ` } });`,
	} {
		path := tempFile(t, "s.js", `import { Agent } from 'k6/x/fptagent';
export default function () { const chat = new Agent().conversation(); chat.send('a'); `+code+` }`)
		cmd := testkit.Command(t, "run", path, "--url", startStub(t, answerOK).url, "--out", "out")
		stderr, _ := cmd.StderrPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(stderr); lines.Scan() && lines.Text() != "log     now"; {
		}
		_ = cmd.Process.Signal(os.Interrupt)
		rest, _ := io.ReadAll(stderr)
		_ = cmd.Wait()
		run, err := folder.Load(filepath.Join(cmd.Dir, "out"))
		if err != nil || cmd.ProcessState.ExitCode() != 130 || run.Turns.Good != 1 {
			t.Errorf("%s: %v, %v\n%s", code, cmd.ProcessState, err, rest)
		}
	}
}

func TestScriptOrFlagsReplayALog(t *testing.T) {
	t.Parallel()
	log := tempFile(t, "log.csv", "\ufeffAt;Input\r\n10,5;muộn\r\n10;sớm\r\n")
	for _, script := range [][]string{nil, {tempFile(t, "s.js", oneTurnScript)}} {
		s := startStub(t, answerOK)
		run, _ := loadRun(t, 0, append(script, "--url", s.url, "--prompts", log)...)
		seen := s.seen()
		if len(seen) != 2 || seen[0].Input != "sớm" || seen[1].Input != "muộn" || run.Duration.Millis() < 500 {
			t.Errorf("%v: %+v in %v", script, seen, run.Duration)
		}
	}
	run, _ := loadRun(t, 0, tempFile(t, "s.js", oneTurnScript), "--url",
		startStub(t, answerOK).url, "--prompts", log, "-e", "SAY=a")
	if !strings.Contains(strings.Join(run.Warnings, "\n"), "did not use --prompts") {
		t.Errorf("%q", run.Warnings)
	}
}
