package diagnose

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fptload/fakes/model"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

type simulation struct {
	name    string
	defects []defect
	// right has each cause that is true of the agent.
	right []Cause
}

var simulations = []simulation{
	{"healthy", nil, []Cause{Healthy}},
	{"slow prompt", []defect{slowReport}, []Cause{SlowInput}},
	{"slow file", []defect{slowFile}, []Cause{SlowAttachment}},
	{"slow file, under the limit", []defect{nearlyLateFile}, []Cause{SlowAttachment}},
	{"one replica of 3", []defect{badPod}, []Cause{BadReplica}},
	{"one replica of 30", []defect{badEdge}, []Cause{BadReplica}},
	{"every other turn", []defect{frozenOf2}, []Cause{BadReplica}},
	{"every third turn", []defect{frozenOf3}, []Cause{BadReplica}},
	{"one address", []defect{badAddress}, []Cause{BadReplica}},
	{"some connections", []defect{badSockets}, []Cause{BadReplica}},
	{"from the 12th turn", []defect{deepThread}, []Cause{LongThread}},
	{"growing thread", []defect{growingThread}, []Cause{LongThread}},
	{"blocks after its first frame", []defect{blocksAfterFirstFrame}, []Cause{NoisyNeighbor}},
	{"blocks at once", []defect{blocksAtOnce}, []Cause{NoisyNeighbor}},
	{"two workers", []defect{fewWorkers}, []Cause{Queueing}},
	{"after quiet", []defect{afterQuiet}, []Cause{AfterIdle}},
	{"cold start", []defect{coldStart}, []Cause{ColdStart}},

	{"3% noise", []defect{noise(0.03)}, []Cause{Intermittent}},
	{"10% noise", []defect{noise(0.1)}, []Cause{Intermittent}},
	{"30% noise", []defect{noise(0.3)}, []Cause{Intermittent}},
	{"pauses", []defect{pauses}, []Cause{Intermittent}},

	{"prompt and file", []defect{slowReport, slowFile}, []Cause{SlowInput, SlowAttachment}},
	{"prompt and replica", []defect{slowReport, badPod}, []Cause{SlowInput, BadReplica}},
	{"thread and connections", []defect{deepThread, badSockets}, []Cause{LongThread, BadReplica}},
	{"neighbour and file", []defect{blocksAfterFirstFrame, slowFile}, []Cause{NoisyNeighbor, SlowAttachment}},
	{"neighbour and cold start", []defect{blocksAtOnce, coldStart}, []Cause{NoisyNeighbor}},
	{"queue and prompt", []defect{fewWorkers, slowReport}, []Cause{Queueing, SlowInput}},
	{"prompt and noise", []defect{slowReport, noise(0.03)}, []Cause{SlowInput, Intermittent}},
	{"quiet and noise", []defect{afterQuiet, noise(0.03)}, []Cause{AfterIdle, Intermittent}},
}

// The seeds fix the agent's luck, but not the order of goroutines that wake at the same moment.
// So the test bounds the share of wrong causes, and not each case.
func TestUnderOneWrongCauseInFifty(t *testing.T) {
	const seeds = 8
	var wrong, undecided, overtime int
	for _, c := range simulations {
		right := 0
		for seed := range uint64(seeds) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				s := newSimulation(t.Context(), seed, 480, c.defects...)
				if !slices.Contains(c.right, AfterIdle) {
					s.idle = 0
				}
				found := s.run(t.Context())
				overtime += oneIf(s.idle == 0 && time.Since(began) > 5*time.Minute)
				if found.cause == Healthy && slices.ContainsFunc(s.turns, isLate) {
					t.Errorf("%s, seed %d: healthy after a late turn", c.name, seed)
				}
				if slices.ContainsFunc(s.turns, isLate) && found.repro == nil {
					t.Errorf("%s, seed %d: late turns, and no script", c.name, seed)
				}
				switch {
				case slices.Contains(c.right, found.cause):
					right++
					return
				case found.cause == Inconclusive:
					undecided++
				default:
					wrong++
				}
				t.Logf("%s, seed %d, %v: %s: %v", c.name, seed, time.Since(began), found.cause, found.evidence)
			})
		}
		if 2*right <= seeds {
			t.Errorf("%s: right only %d times in %d", c.name, right, seeds)
		}
	}
	all := seeds * len(simulations)
	t.Logf("of %d: %d wrong, %d inconclusive, %d over five minutes", all, wrong, undecided, overtime)
	if 50*wrong >= all || 20*undecided >= all || 20*overtime >= all {
		t.Error("too many")
	}
}

func TestASmallBudgetIsKeptAndNamesNoWrongCause(t *testing.T) {
	for _, maxTurns := range []int{4, 12, 40} {
		for _, c := range simulations {
			synctest.Test(t, func(t *testing.T) {
				s := newSimulation(t.Context(), 1, maxTurns, c.defects...)
				found := s.run(t.Context())
				allowed := append([]Cause{Inconclusive, Intermittent}, c.right...)
				if !slices.ContainsFunc(s.turns, isLate) {
					allowed = append(allowed, Healthy)
				}
				if len(s.turns) > maxTurns || !slices.Contains(allowed, found.cause) {
					t.Errorf("%s, %d turns of %d: %s: %v", c.name, len(s.turns), maxTurns, found.cause, found.evidence)
				}
			})
		}
	}
}

func TestHealthySaysWhatItRulesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t.Context(), 1, 480)
		s.idle = 0
		text := strings.Join(s.run(t.Context()).evidence, " ")
		for _, want := range []string{"under 1.5%", "up to 20 turns", "2 addresses", "an idle agent (--idle)"} {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in %s", want, text)
			}
		}
	})
}

func TestTheScriptHasTheFewestTurns(t *testing.T) {
	for name, c := range map[string]struct {
		defect defect
		sends  int
		has    string
	}{
		"thread":    {growingThread, 6, "iterations: 1,"},
		"prompt":    {slowReport, 1, `chat.send("****** `},
		"file":      {slowFile, 1, "attachments: [sampleAttachment()]"},
		"near miss": {nearlyLateFile, 1, "max<25"},
		"neighbour": {blocksAfterFirstFrame, 2, "sleep(0.5)"},
		"quiet":     {afterQuiet, 1, "sleep(25)"},
		"replica":   {badPod, 1, "newConnection: true"},
	} {
		synctest.Test(t, func(t *testing.T) {
			found := newSimulation(t.Context(), 1, 480, c.defect).run(t.Context())
			script := found.repro.script(found.cause, nil, strings.NewReplacer("report", "******").Replace)
			if strings.Count(script, "chat.send(") != c.sends || !strings.Contains(script, c.has) {
				t.Errorf("%s: want %d turns and %q in\n%s", name, c.sends, c.has, script)
			}
		})
	}
}

// The traffic of the second diagnosis has no report, so only the replay can find it.
func TestAnEarlierRunLeadsToItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		night := newSimulation(t.Context(), 1, 480, blocksAfterFirstFrame)
		night.surveyLeft = surveyTurns
		night.survey(t.Context(), 4)
		earlier := night.known()
		for _, turn := range earlier {
			turn.phase = recorded
		}
		for want, defects := range map[Cause][]defect{NoisyNeighbor: {blocksAfterFirstFrame}, Inconclusive: nil} {
			s := newSimulation(t.Context(), 2, 480, defects...)
			s.earlier = earlier
			s.traffic = [][]string{{"hello"}}
			if found := s.run(t.Context()); found.cause != want {
				t.Errorf("got %s, want %s: %v", found.cause, want, found.evidence)
			}
			for _, replayed := range s.turns[len(variations):] {
				if slices.ContainsFunc(earlier, func(old *turn) bool { return old.threadID == replayed.threadID }) {
					t.Fatal("a thread of the earlier run was used again")
				}
			}
		}
	})
}

func TestCounting(t *testing.T) {
	for name, c := range map[string]struct{ got, want float64 }{
		"3 of 3 against 0 of 6": {chance(tally{3, 3}, tally{0, 6}), 1.0 / 84},
		"3 of 4 against 1 of 4": {chance(tally{3, 4}, tally{1, 4}), 17.0 / 70},
		"none late":             {chance(tally{0, 5}, tally{0, 5}), 1},
		"none in 120":           {ruledOut(120), 0.02466},
		"always":                {float64(tally{3, 3}.repeats()), 1},
		"3 in 100":              {float64(tally{6, 200}.repeats()), 296},
	} {
		if math.Abs(c.got-c.want) > 1e-4 {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestWhereTheWaitWent(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	call := func(from, to, status int, digest string) record.Call {
		made := model.Call{StartedAt: at(from), EndedAt: at(to), Status: status, Digest: digest, End: model.HungUp}
		return record.Call{Call: made}
	}
	for name, c := range map[string]struct {
		calls  []record.Call
		most   place
		failed int
	}{
		"no call":           {nil, beforeCalls, 0},
		"a late call":       {[]record.Call{call(8, 20, 200, "a")}, beforeCalls, 0},
		"a slow call":       {[]record.Call{call(1, 20, 200, "a")}, insideCalls, 0},
		"waits after a 429": {[]record.Call{call(1, 2, 429, "a")}, inRetries, 1},
		"gives up, and asks": {
			[]record.Call{call(0, 4, 0, "a"), call(4, 8, 0, "a"), call(8, 9, 200, "a")}, inRetries, 2,
		},
		"slow after a call": {[]record.Call{call(0, 1, 200, "a"), call(11, 12, 500, "b")}, betweenCalls, 0},
	} {
		if got := divideWait(c.calls, at(0), at(10)); got.most() != c.most || got.failed != c.failed {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnEarlierTurnThatCouldNotConnectInTimeWasLate(t *testing.T) {
	for code, want := range map[contract.Code]bool{contract.ConnectTimeout: true, contract.StreamTruncated: false} {
		line := &record.Turn{Verdict: &contract.Verdict{Code: code}}
		if late := turnOfLine(line, time.Second).late; late != want {
			t.Errorf("%s: late is %v", code, late)
		}
	}
}
