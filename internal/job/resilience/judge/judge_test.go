package judge

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// aRecord builds a Record from a story. Each letter is a turn, one a second. Faults last from "[" to "]".
// g is good, f a 503, c a refused connection, r refused by the breaker, e our own error.
// A capital was hit by the first fault, and a "+" before it means by the second too.
func aRecord(t *testing.T, file, story string) Record {
	e, err := experiment.Parse("x", file)
	if err != nil {
		t.Fatal(err)
	}
	r := Record{Expect: e.Expect}
	now := time.Unix(0, 0)
	both := false
	var breaker contract.Breaker
	codes := map[rune]contract.Code{
		'f': contract.UpstreamUnavailable,
		'c': contract.EgressRefused,
		'r': contract.EndpointUnavailable,
		'e': contract.GeneratorError,
	}
	for i, letter := range story {
		switch letter {
		case '[':
			for _, f := range e.Faults {
				r.Faults = append(r.Faults, Fault{Fault: f, Injecting: now, Injected: now})
			}
		case ']':
			for i := range r.Faults {
				r.Faults[i].Healing = now
				r.Faults[i].Healed = now
			}
		case '+':
			both = true
		default:
			v := contract.Verdict{
				RunID:   strconv.Itoa(i),
				Outcome: contract.Success,
				Status:  200,
				Time:    now.Add(time.Millisecond),
				Code:    codes[unicode.ToLower(letter)],
			}
			v.Timings.TTFB = 1
			if v.Code != "" {
				v.Outcome = contract.Failed
			}
			for i := range r.Faults {
				if unicode.IsUpper(letter) && (i == 0 || both) {
					r.Faults[i].RunIDs = append(r.Faults[i].RunIDs, v.RunID)
				}
			}
			breaker.Turn(&v)
			r.Turns = append(r.Turns, &record.Turn{Verdict: &v})
			r.Breaker.Tripped = breaker.Tripped
			now = now.Add(time.Second)
			both = false
		}
	}
	return r
}

func notPassed(checks []record.Check) string {
	var list []string
	for _, c := range checks {
		if c.Status != record.Pass {
			list = append(list, c.ID+" "+c.Status.String())
		}
	}
	return strings.Join(list, ", ")
}

func TestChecks(t *testing.T) {
	const (
		status  = "faults: [{inject: status, expect: UPSTREAM_UNAVAILABLE}]\n"
		two     = "faults: [{inject: status, expect: UPSTREAM_UNAVAILABLE}, {inject: latency, expect: good}]\n"
		refuse  = "faults: [{inject: refuse, expect: EGRESS_REFUSED}]\n"
		enforce = status + "breaker: {enforce: true}\nexpect: {refused: ENDPOINT_UNAVAILABLE, recovery: 3s}"
	)
	for _, c := range []struct{ file, story, want string }{
		{status, "gg[FgF]gg", ""},
		{status, "ge[FeF]eg", ""},
		{status, "gf[GgG]ff", "baseline unknown"},
		{status, "[FgF]gg", "baseline unknown"},
		{status, "gg", "recovery unknown"},
		{status + "expect: {breaker: trips}", "gg[ggg]gg", "fired: status unknown, recovery unknown"},
		{status, "gg[FgG]gg", "verdict: status fail"},
		{status, "gg[FfF]gg", "others fail"},
		{status, "gg[FgF]", "recovery unknown"},
		{status, "gg[FgF]fg", "others fail, recovery fail"},
		{status + "expect: {recovery: 2s}", "gg[FgF]gfg", ""},
		{status + "expect: {recovery: 2s}", "gg[FgF]gffg", "others fail, recovery fail"},
		{status + "expect: {recovery: 9s}", "gg[FgF]ff", "recovery unknown"},
		{status + "expect: {breaker: holds}", "gg[FFF]gg", "breaker fail"},
		{status + "expect: {breaker: trips}", "gg[FFgF]gg", "breaker fail"},
		{"faults: [{inject: latency, expect: good, ttfb_over: 1s}]", "gg[GgG]gg", "verdict: latency fail"},
		{two, "gg[+Fg+F]gg", "verdict: latency unknown"},
		{refuse, "gg[ccc]gg", ""},
		{refuse, "gg[cgc]gg", "verdict: refuse fail"},
		{enforce, "gg[FFFrr]rrgg", ""},
		{enforce, "gg[FFFrr]rrrrr", "others unknown, recovery fail"},
		{enforce, "gg[FgF]gggg", "refused fail"},
		{status, "gg[FFFrr]gg", "others fail"},
	} {
		checks := Checks(aRecord(t, c.file, c.story))
		if notPassed(checks) != c.want {
			t.Errorf("%s with %q:\nwant %q, got %+v", c.story, c.file, c.want, checks)
		}
	}
}

func TestATurnWithNoReplyWhileAFaultIsInjectedProvesNothing(t *testing.T) {
	r := aRecord(t, "faults: [{inject: refuse, expect: EGRESS_REFUSED}]", "gf[cc]gg")
	r.Turns[1].Code = contract.StreamTruncated
	r.Turns[1].Status = 0
	r.Turns[1].Timings.Total = contract.Span(time.Second)
	if got := notPassed(Checks(r)); got != "" {
		t.Error(got)
	}
	r.Turns[1].Status = 200 // it had its connection, so the fault cannot explain the failure
	if got := notPassed(Checks(r)); got != "baseline unknown" {
		t.Error(got)
	}
}
