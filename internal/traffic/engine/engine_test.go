package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/base/repeat"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/testkit"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// These tests run on synctest's clock, against an agent in memory, under the Console's real limits.

// reply is what the agent does with one turn.
type reply struct {
	after  time.Duration
	status int  // refuses the turn with this, if it is set
	errs   bool // ends with RUN_ERROR
}

// trial is a run against an agent that gives its nth turn, from 1, the reply of behave.
type trial struct {
	plan      Plan
	config    Config
	goals     []string
	behave    func(n int, since time.Duration) reply
	stopAfter time.Duration // interrupts the run

	requests []contract.Request
}

func (c *trial) serve(w http.ResponseWriter, r *http.Request, mu *sync.Mutex, began time.Time) {
	var req contract.Request
	_ = json.NewDecoder(r.Body).Decode(&req)
	mu.Lock()
	c.requests = append(c.requests, req)
	n := len(c.requests)
	mu.Unlock()

	answer := reply{after: 20 * time.Millisecond}
	if c.behave != nil {
		answer = c.behave(n, time.Since(began))
	}
	select {
	case <-time.After(answer.after):
	case <-r.Context().Done():
		return
	}
	if answer.status != 0 {
		w.WriteHeader(answer.status)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if answer.errs {
		fmt.Fprint(w, `data: {"type":"RUN_ERROR","message":"the model is down"}`+"\n\n")
		return
	}
	for _, frame := range []string{
		`{"type":"TEXT_MESSAGE_START","messageId":"m"}`,
		`{"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Xin chào"}`,
		`{"type":"TEXT_MESSAGE_END","messageId":"m"}`,
		`{"type":"RUN_FINISHED","outcome":{"type":"success"}}`,
	} {
		fmt.Fprintf(w, "data: %s\n\n", frame)
	}
}

func (c *trial) run(t *testing.T) (run *result.Run) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		began := time.Now()
		dial := testkit.ServeInMemory(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c.serve(w, r, &mu, began)
		}))
		agent, err := client.New(client.Config{URL: "http://127.0.0.1", UserID: client.DefaultUserID, Dial: dial})
		if err != nil {
			t.Fatal(err)
		}
		defer agent.Close()
		c.config.Client = agent
		e := New(c.config)
		for _, text := range c.goals {
			goal, err := record.ParseThreshold(text)
			if err != nil || e.Watch(goal) != nil {
				t.Fatalf("bad goal %q", text)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if c.stopAfter > 0 {
			time.AfterFunc(c.stopAfter, cancel)
		}
		run = decided(e.RunPlan(ctx, c.plan))
	})
	return run
}

// remarks lists the checks that are not a plain pass.
func remarks(run *result.Run) string {
	var all []string
	for _, c := range run.Checks {
		name, _, _ := strings.Cut(c.ID, ":")
		if c.Warning {
			all = append(all, name+"=warning")
		} else if c.Status != record.Pass {
			all = append(all, name+"="+c.Status.String())
		}
	}
	return strings.Join(all, " ")
}

// between gives the turns from first to last that reply, and the others a good one.
func between(first, last int, bad reply) func(int, time.Duration) reply {
	return func(n int, _ time.Duration) reply {
		if n >= first && n <= last {
			return bad
		}
		return reply{after: 20 * time.Millisecond}
	}
}

func TestWhatAPassMeans(t *testing.T) {
	const forever = 1 << 30
	many := Plan{Iterations: 500}
	fails, hangs := reply{status: 500}, reply{after: time.Hour}
	for name, c := range map[string]struct {
		trial
		want string
	}{
		"a healthy agent":       {trial{plan: many}, ""},
		"two failures in a row": {trial{plan: many, behave: between(100, 101, fails)}, ""},
		"three in a row":        {trial{plan: many, behave: between(100, 102, fails)}, "breaker=fail"},
		"three in a row, under a looser goal": {
			trial{plan: many, behave: between(100, 102, fails), goals: []string{"agent_good: rate>=0.9"}},
			"breaker=warning",
		},
		"three in a row, under a stricter goal that is met": {
			trial{plan: many, behave: between(100, 102, fails), goals: []string{"agent_good: rate>=0.992"}},
			"breaker=fail",
		},
		"three in a row in the warm-up": {
			trial{
				plan: Plan{Duration: 2 * time.Second}, config: Config{Warmup: time.Second},
				behave: between(1, 3, fails),
			},
			"breaker=warning",
		},
		"a plan that the budget cuts": {trial{plan: many, config: Config{Budget: budget.New(5)}}, "max-turns=unknown"},
		"a plan that just fits":       {trial{plan: many, config: Config{Budget: budget.New(500)}}, ""},
		"an agent that dies for good": {
			trial{plan: Plan{Duration: 25 * time.Second}, behave: between(400, forever, hangs)}, "outage=fail",
		},
		"an agent that dies in the last turn of a user": {
			trial{plan: Plan{Duration: 12 * time.Second}, behave: between(400, forever, hangs)}, "outage=unknown",
		},
		"errors for a stretch, which reset the breaker": {
			trial{
				plan:   Plan{Iterations: 1500},
				behave: between(100, 111, reply{errs: true, after: 100 * time.Millisecond}),
			},
			"outage=fail",
		},
		"credentials that expire": {
			trial{plan: many, behave: between(30, forever, reply{status: 401})},
			"agent_good=unknown credentials=unknown",
		},
		"401 for a while is the agent's": {
			trial{plan: many, behave: between(30, 38, reply{status: 401})}, "agent_good=fail breaker=fail",
		},
		"a soak that slows down": {
			trial{plan: Plan{Rate: 20, Duration: 20 * time.Second}, behave: func(_ int, since time.Duration) reply {
				return reply{after: 50*time.Millisecond + since/20}
			}},
			"decay=warning",
		},
		"a ramp that slows down": {
			trial{
				plan:   Plan{Rate: 60, Duration: 20 * time.Second, RampUp: 20 * time.Second},
				behave: func(_ int, since time.Duration) reply { return reply{after: 50*time.Millisecond + since/20} },
			},
			"",
		},
		"a tag that no turn has": {
			trial{plan: many, goals: []string{"agent_turns{cod:TTFB_TIMEOUT}: count==0"}}, "agent_turns{cod=unknown",
		},
		"a code that never came": {
			trial{plan: many, goals: []string{"agent_turns{code:TTFB_TIMEOUT}: count==0"}}, "",
		},
		"time that ends before the iterations": {trial{plan: Plan{VUs: 2, Iterations: 400, Duration: time.Second}}, ""},
		"a count that Ctrl-C cuts": {
			trial{plan: many, stopAfter: time.Second, goals: []string{"agent_turns: count>=100"}},
			"agent_turns=unknown interrupted=unknown",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if run := c.run(t); remarks(run) != c.want {
				t.Errorf("got %q, want %q: %+v", remarks(run), c.want, run.Checks)
			}
		})
	}
}

func TestRatesAreOverTheTimeOfTheLoad(t *testing.T) {
	slow := func(int, time.Duration) reply { return reply{after: 4 * time.Second} }
	for _, plan := range []Plan{{Rate: 10, Duration: 3 * time.Second}, {Rate: 10, Iterations: 30}} {
		run := (&trial{plan: plan, behave: slow}).run(t)
		if rate := run.Metrics[record.TurnCount].PerSecond(); rate < 9.99 || rate > 10.01 {
			t.Errorf("%v: %g turns a second", &plan, rate)
		}
	}
}

func TestEachUserHasAnIDOfTheirOwn(t *testing.T) {
	for want, plan := range map[int]Plan{
		3: {VUs: 3, Duration: time.Second},
		5: {Rate: 1, Iterations: 5, Turns: 2, Duration: time.Minute},
	} {
		c := &trial{plan: plan}
		c.run(t)
		ids := map[string]bool{}
		for _, req := range c.requests {
			ids[req.UserID] = true
		}
		if len(ids) != want || len(c.requests) == want {
			t.Errorf("%v: %d turns had the ids %v", &plan, len(c.requests), ids)
		}
	}
}

func TestAHandfulOfPromptsIsNamed(t *testing.T) {
	for different, want := range map[int]bool{2: true, 50: false} {
		set := new(prompts.Set)
		for n := range different {
			set.Conversations = append(set.Conversations, []prompts.Prompt{{Input: fmt.Sprint("Đơn ", n)}})
		}
		run := (&trial{plan: Plan{Iterations: 200, Prompts: set}}).run(t)
		warned := slices.ContainsFunc(run.Warnings, func(w string) bool { return strings.Contains(w, "cache") })
		if warned != want {
			t.Errorf("%d prompts: %q", different, run.Warnings)
		}
	}
}

func TestTheSlowestTurnsAreKept(t *testing.T) {
	c := &trial{plan: Plan{Iterations: 50}, behave: func(n int, _ time.Duration) reply {
		return reply{after: time.Duration(n*7%50) * time.Millisecond}
	}}
	slowest := c.run(t).Slowest
	if len(slowest) != 10 || slowest[0].RunID != c.requests[6].RunID || slowest[9].Timings.Total.Millis() != 40 {
		t.Errorf("%+v", slowest)
	}
}

func TestOnlyAPauseThatCanExplainAFailureExcusesIt(t *testing.T) {
	for _, c := range []struct {
		code, want   contract.Code
		took, paused time.Duration
	}{
		{contract.TTFBTimeout, contract.GeneratorError, 10 * time.Second, 4 * time.Second},
		{contract.StreamTruncated, contract.GeneratorError, time.Second, time.Hour},
		{contract.TTFBTimeout, contract.TTFBTimeout, 10 * time.Second, 0},
		{contract.TurnTimeout, contract.TurnTimeout, 5 * time.Minute, 2 * time.Second},
		{contract.UpstreamUnavailable, contract.UpstreamUnavailable, 5 * time.Second, 4 * time.Second},
	} {
		v := contract.Verdict{Code: c.code, Timings: contract.Timings{Total: contract.Span(c.took)}}
		excusePause(&record.Turn{Verdict: &v, Paused: c.paused})
		if v.Code != c.want {
			t.Errorf("%+v: got %s", c, v.Code)
		}
	}
}

func TestAPauseOfOurModelExcusesAnAgentThatGivesUpOnIt(t *testing.T) {
	wanted := map[*record.Linked]contract.Outcome{new(record.Linked): contract.Failed, nil: contract.AgentError}
	for model, want := range wanted {
		turn := &record.Turn{
			Verdict: &contract.Verdict{Outcome: contract.AgentError},
			Paused:  time.Second,
			Model:   model,
		}
		excusePause(turn)
		if turn.Outcome != want || turn.Counts() != (model == nil) {
			t.Errorf("%+v", turn.Verdict)
		}
	}
}

func TestAPauseIsSeenByATurnThatWakesBeforeTheTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var watch pauseWatch
		before := watch.enter()
		time.Sleep(time.Minute)
		synctest.Wait()
		watch.lastTick = watch.lastTick.Add(-4 * time.Second) // as if no tick had come since
		if paused := watch.leave(before); paused != 4*time.Second {
			t.Errorf("paused for %v", paused)
		}
	})
}

func TestAResentTurnKeepsItsIDsButNotItsRunID(t *testing.T) {
	req := contract.Request{RunID: "r", ThreadID: "7", AgentID: "8", WorkspaceID: client.DefaultWorkspaceID}
	req.UserID = "9"
	req.Input = "-x"
	got := SendCommand(repeat.Command{}.At("http://127.0.0.1").With("agent-id", "1").With("profile", "eos"), &req)
	want := "fptload send --url http://127.0.0.1 --profile eos --agent-id 8 --user-id 9 --thread-id 7 -- -x"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// inputs is an Observer that keeps the input of each turn.
type inputs []string

func (*inputs) TurnStarted()               {}
func (*inputs) Dropped(int64)              {}
func (i *inputs) TurnEnded(t *record.Turn) { *i = append(*i, t.Input) }

func TestATurnThatTheBreakerRefusesKeepsItsInput(t *testing.T) {
	var seen inputs
	c := trial{
		plan:   Plan{VUs: 1, Iterations: 5, Turns: 1},
		config: Config{Breaker: new(contract.Breaker), Observers: []Observer{&seen}},
		behave: func(int, time.Duration) reply { return reply{status: 401} },
	}
	c.run(t)
	if len(c.requests) != 3 || len(seen) != 5 || slices.Contains(seen, "") {
		t.Errorf("%d turns were sent, and these recorded: %q", len(c.requests), seen)
	}
}

func decided(facts *record.Facts) *result.Run {
	run := result.Of("run", "", facts)
	verdict.Decide(run)
	return run
}
