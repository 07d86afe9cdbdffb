package experiment

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

func fixture(t testing.TB) string {
	text, err := os.ReadFile("testdata/format-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, text string) Experiment {
	t.Helper()
	e, err := Parse("dir/x.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func describe(faults []Fault) (all []string) {
	for _, f := range faults {
		all = append(all, fmt.Sprintf("{%v %v %v %v %v}", f.Spec, f.At, f.For, f.Expect, f.TTFBOver))
	}
	return all
}

func TestFormat1Opens(t *testing.T) {
	const want = "{gateway Every key of format 1 dir/x.yaml {0 4 500ms Đơn của tôi đâu?} [{slow=2s 9}] " +
		"{2s 8s 20s 1m0s 0 0 0} portal {true [45s]} 5s " +
		"[{latency,delay=12s,share=50% 0s 10s TTFB_TIMEOUT or good and ttfb-at-risk 8s} " +
		"{status,code=502 20s 20s UPSTREAM_UNAVAILABLE 0s}] 30s {10s trips ENDPOINT_UNAVAILABLE}}"
	withCRLF := strings.ReplaceAll(fixture(t), "\n", "\r\n")
	retyped := strings.NewReplacer("TTFB_TIMEOUT", "ttfb_timeout", "5s\n", "'5 s'\n").Replace(fixture(t))
	for _, text := range []string{fixture(t), withCRLF, retyped} {
		e := parse(t, text)
		got := fmt.Sprintf("{%v %v %v %v %v %v %v %v %v %v %v {%v %v %v}}",
			e.Name, e.About, e.Source, e.Load, e.Behaviors, e.Limits, e.Profile,
			e.Breaker, e.Baseline, describe(e.Faults), e.Recovery,
			e.Expect.Recovery, e.Expect.Breaker, e.Expect.Refused)
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	e := parse(t, "faults: [{inject: reset, expect: failed}]")
	if e.Name != "x" || e.Length() != 45*time.Second || e.Turns() != 45 {
		t.Errorf("%+v", e)
	}
}

func TestBadFilesNameLineAndCause(t *testing.T) {
	for _, c := range [][3]string{
		{"baseline:", "baselin:", `15: unknown key "baselin"; did you mean "baseline"?`},
		{"inject: status", "inject: statsu", `21: inject: unknown fault "statsu"; did you mean "status"?`},
		{"share=50%", "share=150%", "17: inject: latency: share: 150% is out of range"},
		{"for: 10s", "for: 10sec", `18: for: unknown unit "sec"; did you mean "s"?`},
		{"for: 10s", "for: 10", "18: for: cannot read"},
		{"for: 10s", "for: -1s", "18: for: -1s is out of range"},
		{"for: 10s", "for: [1s]", "18: for takes one value"},
		{
			"UPSTREAM_UNAVAILABLE", "UPSTREAM_UNAVAIL",
			`24: expect: unknown verdict "UPSTREAM_UNAVAIL"; did you mean "UPSTREAM_UNAVAILABLE"?`,
		},
		{"    expect: UPSTREAM_UNAVAILABLE\n", "", `21: this fault has no "expect"`},
		{"- inject: status=502\n    at", "- at", `23: this fault has no "inject"`},
		{"status=502", "health", "24: health hits no turn"},
		{"vus: 4", "vus: 0", "5: vus: 0 is out of range"},
		{"vus: 4", "vus: 1.5", "5: vus: give a whole number"},
		{"vus: 4", "vus: many", `5: vus: "many" is not a number`},
		{"vus: 4", "vus: 10000", "5: this load may start 1500001 turns"},
		{"vus: 4", "rate: 4", "6: think is the wait"},
		{"think: 500ms", "rate: 4", "5: give rate or vus"},
		{"enforce: true", "enforce: false", "14: the operator's checks need"},
		{"[45s]", "[70s]", "14: checks: 1m10s is past the end"},
		{"trips", "trip", `28: breaker: unknown value "trip"; did you mean "trips"?`},
		{"recovery: 30s", "recovery: 10s", "27: recovery within 10s cannot be seen"},
		{"format: 1", "format: 2\nnew: key", "1: the file has format 2"},
		{"format: 1", "format: 0", "1: format: unknown value"},
		{fixture(t), "", "1: an experiment has 1 to 50 faults"},
		{
			fixture(t),
			"faults:\n- {inject: refuse, expect: failed}\n- {inject: no-connect, expect: failed}",
			"3: two faults on new connections",
		},
	} {
		_, err := Parse("x.yaml", strings.Replace(fixture(t), c[0], c[1], 1))
		if err == nil || !strings.HasPrefix(err.Error(), "x.yaml:"+c[2]) {
			t.Errorf("%q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestSpeedKeepsEachDurationOnItsSideOfTheLimit(t *testing.T) {
	e := parse(t, `
faults:
  - {inject: latency=12s, expect: TTFB_TIMEOUT}
  - {inject: latency=8s, expect: good, at: 20s}
  - {inject: stall=40s, expect: IDLE_TIMEOUT}`)
	fast := e.Faster(20, contract.DefaultLimits())
	const want = "1s 1s 1.5s 15s [{latency,delay=1.2s 0s 1s TTFB_TIMEOUT 0s} {latency,delay=400ms 1s 1s good 0s} " +
		"{stall,for=2s 0s 1s IDLE_TIMEOUT 0s}] 20"
	limits := fast.Limits
	got := fmt.Sprint(limits.Connect, limits.TTFB, limits.Idle, limits.Turn, describe(fast.Faults), fast.Load.Rate)
	if got != want {
		t.Error(got)
	}
	if fast.Turns() != e.Turns() || e.Faults[0].For != 20*time.Second {
		t.Errorf("%d turns became %d, and the original is now %v", e.Turns(), fast.Turns(), e.Faults)
	}
	noConnect := parse(t, "faults: [{inject: no-connect, for: 10s, expect: failed}]")
	fast = noConnect.Faster(20, contract.DefaultLimits())
	if fast.Faults[0].For != 2*time.Second || fast.Load.Rate != 5 {
		t.Errorf("%+v", fast)
	}
	tiny := contract.Limits{Connect: 1, TTFB: time.Millisecond, Idle: 1, Turn: 1}
	if got := e.Faster(20, tiny).Limits.TTFB; got != time.Millisecond {
		t.Errorf("a limit of 1ms became %v", got)
	}
}

func TestVerdicts(t *testing.T) {
	cut := contract.Verdict{
		Outcome:  contract.Success,
		Findings: []contract.Finding{{ID: contract.MissingTerminal, Severity: contract.Error}},
	}
	idle := contract.Verdict{
		Outcome:  contract.Failed,
		Code:     contract.IdleTimeout,
		Findings: []contract.Finding{{ID: contract.SlowHeartbeat}},
	}
	for text, want := range map[string][2]bool{
		"good":                            {},
		"success":                         {true, false},
		"missing-terminal":                {true, false},
		"good and missing-terminal":       {},
		"failed":                          {false, true},
		"TTFB_TIMEOUT":                    {},
		"slow-heartbeat":                  {},
		"IDLE_TIMEOUT and slow-heartbeat": {false, true},
		"IDLE_TIMEOUT or success and missing-terminal": {true, true},
	} {
		if set, err := ParseVerdicts(text); err != nil || [2]bool{set.Holds(&cut), set.Holds(&idle)} != want {
			t.Errorf("%s: want %v; %v", text, want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fixture(f))
	f.Add("faults: [{inject: reset, expect: failed}, ~]\nabout: |\n  two\n  lines\nname: !!str &a x")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse("x.yaml", text)
		if err != nil && !strings.HasPrefix(err.Error(), "x.yaml:") {
			t.Errorf("the file is not named: %v", err)
		}
		if err == nil && e.Faster(20, contract.DefaultLimits()).Load.Rate < e.Load.Rate {
			t.Error("a speed lowered the rate")
		}
	})
}

func TestFilesThatAProgramWroteOrThatLackASpaceOpen(t *testing.T) {
	for _, text := range []string{
		`{"load": {"input": "a\/b \ud83d\ude00"}, "faults": [{"inject": "reset", "expect": "failed"}]}`,
		"load: {input: a/b 😀}\nfaults: [{inject:reset, expect:failed}]",
	} {
		e, err := Parse("x.yaml", text)
		if err != nil || e.Load.Input != "a/b 😀" || e.Faults[0].Name() != "reset" {
			t.Errorf("%s: %v, %+v", text, err, e)
		}
	}
}
