package capacity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"fptload/fakes/agent"
	"fptload/internal/job"
	"fptload/internal/job/workload"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/target"
	"fptload/internal/testkit"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// A setup is searched in a synctest bubble, where turns of any length take no time and nothing is noisy.
type setup struct {
	Config
	agent agent.Config
	goal  string
	// refuse, if set, answers 503 in place of the agent. It gets each turn's number, and how many are open.
	refuse func(turn, open int64) bool
	status int // in place of 503
	// healthSilent, if set, says at how many open turns /health gives no answer.
	healthSilent func(open int64) bool
}

func (s setup) search(t *testing.T) (run *result.Run, sent int64) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		fake, err := agent.New(s.agent)
		if err != nil {
			t.Fatal(err)
		}
		defer fake.Close()
		var turns, open atomic.Int64
		dial := testkit.ServeInMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer open.Add(-1)
			turn := turns.Add(1)
			nowOpen := open.Add(1)
			if s.refuse != nil && s.refuse(turn, nowOpen) {
				http.Error(w, "busy", cmp.Or(s.status, http.StatusServiceUnavailable))
				return
			}
			fake.ServeHTTP(w, r)
		}))
		s.Engine.Client, err = client.New(client.Config{URL: "http://127.0.0.1", Dial: dial})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Engine.Client.Close()
		if s.healthSilent != nil {
			s.Health = func(ctx context.Context) contract.Health {
				if s.healthSilent(open.Load()) {
					<-ctx.Done()
					return contract.Health{}
				}
				return contract.Health{HTTPStatus: http.StatusOK}
			}
		}
		s.complete(t)
		run = decidedSearch(t.Context(), s.Config)
		sent = turns.Load()
	})
	return run, sent
}

func (s *setup) complete(t *testing.T) {
	if s.Engine.Budget == nil {
		s.Engine.Budget = budget.New(50_000)
	}
	if s.MaxRate == 0 {
		s.MaxRate = 100
	}
	s.NoShock = true
	s.Tell = func(label, text string) { t.Log(label, text) }
	s.Plan.Threads = new(engine.Threads)
	s.RelativeGoal = s.goal == ""
	var users workload.Workload
	if goal, err := record.ParseThreshold(s.goal); err == nil {
		users.Thresholds = []record.Threshold{goal}
	}
	session, err := users.Start(&job.Agent{Target: &target.Target{Client: s.Engine.Client}}, &s.Engine)
	if err != nil {
		t.Fatal(err)
	}
	s.Load = session
}

func status(run *result.Run, id string) string {
	if i := slices.IndexFunc(run.Checks, func(c record.Check) bool { return c.ID == id }); i >= 0 {
		return run.Checks[i].Status.String() + ": " + run.Checks[i].Detail
	}
	return "absent"
}

func within(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

func TestAKnownPoolIsFoundWithin15Percent(t *testing.T) {
	for name, c := range map[string]struct {
		setup
		truth float64
	}{
		"by default": {setup{agent: agent.Config{Workers: 6}}, 7.5},
		"one worker": {setup{agent: agent.Config{Workers: 1}}, 1.25},
		"no queue":   {setup{agent: agent.Config{Workers: 5, Queue: -1}}, 6.25},
		"a goal far from a queue": {
			setup{agent: agent.Config{Workers: 7}, goal: "agent_wait: p(95)<200000"}, 8.75,
		},
		"short steps": {
			setup{agent: agent.Config{Workers: 9}, Config: Config{Step: 2 * time.Second}}, 11.25,
		},
		"a start far too high": {
			setup{agent: agent.Config{Workers: 3}, Config: Config{StartRate: 30}}, 3.75,
		},
		"turns of 32 s": {
			setup{agent: agent.Config{Workers: 20, Think: "2s", TokenRate: "1"}, goal: "agent_wait: p(95)<20000"},
			20.0 / 32,
		},
		"turns of uneven length": {
			setup{agent: agent.Config{Workers: 20, Think: "exp:400ms", TokenRate: "25", Seed: 3}}, 12.5,
		},
		"three turns a conversation": {
			setup{
				agent:  agent.Config{Workers: 10},
				Config: Config{Plan: engine.Plan{Turns: 3, Think: time.Second, ThinkMax: 3 * time.Second}},
			},
			12.5,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, sent := c.search(t)
			found := run.Capacity
			if run.Result != record.Pass || !within(found.Pass, c.truth, 0.15) || !found.Confirmed ||
				found.AtLeast != "" {
				t.Errorf("%v: %g, want %g: %+v", run.Result, found.Pass, c.truth, run.Checks)
			}
			if found.Fail <= found.Pass || found.Fail > aimedResolution*found.Pass || found.Broke == "" ||
				!strings.HasPrefix(status(run, "recovery"), "pass") {
				t.Errorf("passes %g, fails %g: %s; %s", found.Pass, found.Fail, found.Broke, status(run, "recovery"))
			}
			if run.Turns.Started+run.Turns.Warmup != sent || run.Turns.Cut > 0 {
				t.Errorf("the agent saw %d turns, and we counted %+v", sent, run.Turns)
			}
			if warned := strings.Contains(fmt.Sprint(run.Warnings), "five turns"); warned != (c.Step > 0) {
				t.Errorf("warnings: %v", run.Warnings)
			}
		})
	}
}

func TestTheAnswerInStreamsAndUsers(t *testing.T) {
	t.Parallel()
	run, _ := setup{
		agent:  agent.Config{Think: "2s", TokenRate: "1"},
		goal:   "agent_wait: p(95)<20000",
		Config: Config{MaxRate: 0.5, Think: 28 * time.Second},
	}.search(t)
	c := run.Capacity
	if c.Pass != 0.5 || c.Fail != 0 || !strings.Contains(c.AtLeast, "--max-rate") || !c.Confirmed ||
		!strings.HasPrefix(status(run, "recovery"), "skipped") {
		t.Errorf("%+v", run.Checks)
	}
	if !within(c.Streams, 16, 0.05) || !within(c.Users, 30, 0.05) || c.Hold.Duration() < 5*31*time.Second {
		t.Errorf("%g streams, %g users, held for %v", c.Streams, c.Users, c.Hold)
	}
}

func TestMaxTurnsIsNeverPassed(t *testing.T) {
	t.Parallel()
	for _, most := range []int64{1, 3, 20, 100, 300, 420} {
		config := Config{Engine: engine.Config{Budget: budget.New(most)}}
		run, sent := setup{agent: agent.Config{Workers: 6}, Config: config}.search(t)
		c := run.Capacity
		if sent > most || c.Pass == 0 && most >= 300 || c.Pass > 7.5*1.05 {
			t.Errorf("at most %d: sent %d, and found %g", most, sent, c.Pass)
		}
		namesTheFlag := strings.Contains(status(run, "capacity")+c.AtLeast, "--max-turns")
		if !namesTheFlag || run.Result != record.Unknown { // none has the turns for a hold
			t.Errorf("at most %d: %+v", most, run.Checks)
		}
	}
}

func TestOurOwnLimitIsAtLeastAndNoFailure(t *testing.T) {
	t.Parallel()
	run, _ := setup{Config: Config{Plan: engine.Plan{MaxOpen: 6}}}.search(t)
	c := run.Capacity
	if run.Result != record.Pass || c.Fail != 0 || c.Pass > 7.5 || c.Pass < 5 ||
		!strings.Contains(c.AtLeast, "generator") || !c.Confirmed {
		t.Errorf("%g, %g, %q: %+v", c.Pass, c.Fail, c.AtLeast, run.Checks)
	}
}

func TestOneChanceFailureDoesNotEndTheClimb(t *testing.T) {
	t.Parallel()
	run, _ := setup{agent: agent.Config{Workers: 8}, refuse: func(turn, _ int64) bool { return turn == 40 }}.search(t)
	if c := run.Capacity; run.Turns.Codes[contract.UpstreamUnavailable] != 1 || !within(c.Pass, 10, 0.15) {
		t.Errorf("found %g: %+v", c.Pass, c.Steps)
	}
}

func TestAnAgentThatStaysDownFailsRecovery(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	run, _ := setup{refuse: func(_, open int64) bool {
		down.CompareAndSwap(false, open > 6)
		return down.Load()
	}}.search(t)
	if run.Result != record.Fail || !strings.Contains(status(run, "recovery"), "fail: 1m") ||
		!strings.Contains(run.Capacity.Broke, "UPSTREAM_UNAVAILABLE") || run.Capacity.Confirmed {
		t.Errorf("%s: %+v", run.Capacity.Broke, run.Checks)
	}
}

func TestASlowRecoveryIsAwaitedAndTimed(t *testing.T) {
	t.Parallel()
	var until atomic.Int64
	run, _ := setup{refuse: func(_, open int64) bool {
		if open > 6 {
			until.Store(time.Now().Add(30 * time.Second).Unix())
		}
		return time.Now().Unix() < until.Load()
	}}.search(t)
	if run.Result != record.Pass || !strings.Contains(status(run, "recovery"), "answered as usual up to") ||
		!within(run.Capacity.Pass, 7.5, 0.15) {
		t.Errorf("%g: %+v", run.Capacity.Pass, run.Checks)
	}
}

func TestAnAgentThatNeverMeetsTheGoalFailsCheaply(t *testing.T) {
	t.Parallel()
	for behavior, check := range map[string]string{"status=401": "one-user", "slow=4s": "unloaded"} {
		run, sent := setup{agent: agent.Config{Behaviors: []string{behavior}}, goal: "agent_wait: p(95)<3000"}.search(t)
		if run.Result != record.Fail || run.Capacity.Pass != 0 ||
			!strings.HasPrefix(status(run, check), "fail") || sent > 20 {
			t.Errorf("%s, after %d turns: %+v", behavior, sent, run.Checks)
		}
	}
}

func TestAGoalWithNoDataIsUnknown(t *testing.T) {
	t.Parallel()
	run, _ := setup{goal: "agent_wait{outcome:interrupt}: p(95)<1000"}.search(t)
	if run.Result != record.Unknown || run.Capacity.Pass != 0 {
		t.Errorf("%+v", run.Checks)
	}
}

func TestASlowModelIsNoLimit(t *testing.T) {
	t.Parallel()
	run, _ := setup{agent: agent.Config{Think: "4s"}, Config: Config{MaxRate: 5}}.search(t)
	c := run.Capacity
	if run.Result != record.Pass || c.Pass != 5 ||
		!strings.HasPrefix(c.Goal, "95% wait under 6.2s (1.5 times the unloaded 4") {
		t.Errorf("%g, with the goal %q: %+v", c.Pass, c.Goal, run.Checks)
	}
}

func TestCredentialsThatExpireAreNoLimit(t *testing.T) {
	t.Parallel()
	for _, after := range []int64{30, 100, 400} {
		expired := func(turn, _ int64) bool { return turn > after }
		run, _ := setup{refuse: expired, status: http.StatusUnauthorized}.search(t)
		if run.Result != record.Unknown || run.Capacity.Fail != 0 || status(run, verdict.CheckCredentials) == "absent" {
			t.Errorf("after %d turns: fails at %g: %+v", after, run.Capacity.Fail, run.Checks)
		}
	}
}

func TestALoadThatSilencesHealthIsNotTaken(t *testing.T) {
	t.Parallel()
	run, _ := setup{Config: Config{MaxRate: 40}, healthSilent: func(open int64) bool { return open > 16 }}.search(t)
	if c := run.Capacity; !within(c.Pass, 19, 0.15) || c.BrokeKind != health {
		t.Errorf("%g, and %q broke: %+v", c.Pass, c.BrokeKind, run.Checks)
	}
	run, _ = setup{Config: Config{MaxRate: 5}, healthSilent: func(int64) bool { return true }}.search(t)
	if c := run.Capacity; c.Pass != 5 || !strings.Contains(fmt.Sprint(c.NotTested), "/health") {
		t.Errorf("with no /health at all: %g, and not tested: %v", c.Pass, c.NotTested)
	}
}

func TestOneAnswerToEveryPromptProvesNothing(t *testing.T) {
	t.Parallel()
	run, sent := setup{agent: agent.Config{Behaviors: []string{"off-topic"}}}.search(t)
	if run.Result != record.Unknown || !strings.Contains(status(run, "answers"), "same answer") || sent > 70 {
		t.Errorf("after %d turns: %+v", sent, run.Checks)
	}
}

func TestRandomArrivalsFindNoFallbackInAnEchoingAgent(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		config := Config{MaxRate: 25, Plan: engine.Plan{Poisson: true}, Engine: engine.Config{Seed: seed}}
		run, _ := setup{Config: config}.search(t)
		if c := run.Capacity; c.Pass != 25 || !within(c.StepAt(25).Sent, 25, 0.01) {
			t.Errorf("seed %d: %+v", seed, c.Steps)
		}
	}
}

func decidedSearch(ctx context.Context, config Config) *result.Run {
	run := Search(ctx, config)
	verdict.Decide(run)
	return run
}
