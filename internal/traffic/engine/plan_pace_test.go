package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/client"
)

func TestOnlyALargeRunThatLosesNothingIsReadSlowly(t *testing.T) {
	agent, err := client.New(client.Config{URL: "http://127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	const s = time.Second
	for name, c := range map[string]struct {
		plan      Plan
		threshold string
		want      bool
	}{
		"many users who think":  {plan: Plan{VUs: 600, Duration: s, Think: s}, want: true},
		"one turn each":         {plan: Plan{VUs: 600}, want: true},
		"many arrivals":         {plan: Plan{Rate: 100, Duration: 10 * s}, want: true},
		"few users":             {plan: Plan{VUs: 20, Duration: s, Think: s}},
		"few arrivals in all":   {plan: Plan{Rate: 100, Duration: s}},
		"users who never think": {plan: Plan{VUs: 600, Duration: s}},
		"a second turn at once": {plan: Plan{Rate: 100, Duration: 10 * s, Turns: 2}},
		"an approval at once":   {plan: Plan{VUs: 600, OnInterrupt: Approve}},
		"a cap on open streams": {plan: Plan{Rate: 100, Duration: 10 * s, MaxOpen: 50}},
		"a goal on gaps":        {plan: Plan{VUs: 600}, threshold: "agent_max_gap: p(99)<300"},
	} {
		e := New(Config{Client: agent})
		if c.threshold != "" {
			goal, _ := record.ParseThreshold(c.threshold)
			if err := e.Watch(goal); err != nil {
				t.Fatal(err)
			}
		}
		if got := e.readsSlowly(&c.plan); got != c.want {
			t.Errorf("%s: read slowly is %v", name, got)
		}
	}
}

func TestAStreamWhoseEndIsLearnedLateIsNotCountedAsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lasts, learnedAfter = 100 * time.Millisecond, 100 * time.Millisecond
		var count openCount
		count.enter()
		ended := time.Now().Add(lasts)
		time.Sleep(lasts + learnedAfter)
		count.enter()
		count.leave(ended)
		time.Sleep(lasts)
		count.leave(time.Now())
		if now, peak := count.counts(); now != 0 || peak != 1 {
			t.Errorf("%d open, and at most %d", now, peak)
		}
		if sum := count.takeStreamTime(); sum != 2*lasts {
			t.Errorf("the two streams were open for %v", sum)
		}
	})
}
