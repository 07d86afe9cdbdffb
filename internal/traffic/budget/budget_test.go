package budget

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

type agent struct{ loopback bool }

func (agent) Target() string   { return "https://agent.example.com" }
func (a agent) Loopback() bool { return a.loopback }

var local, remote = agent{loopback: true}, agent{}

// granted asks for 1,000 turns from several goroutines at once.
func granted(b *Budget, to Agent) int64 {
	var n atomic.Int64
	var senders sync.WaitGroup
	for range 10 {
		senders.Go(func() {
			for range 100 {
				if b.Take(to) == nil {
					n.Add(1)
				}
			}
		})
	}
	senders.Wait()
	return n.Load()
}

func TestTheLimitHoldsAndTellsOfACutPlan(t *testing.T) {
	for _, c := range []struct {
		maxTurns, want int64
		to             agent
	}{{0, 1000, local}, {0, FreeTurns, remote}, {7, 7, local}, {7, 7, remote}, {1000, 1000, remote}} {
		b := New(c.maxTurns)
		got := granted(b, c.to)
		if got != c.want || b.CutShort() != (c.want < 1000) {
			t.Errorf("%+v: granted %d, cut short: %v", c, got, b.CutShort())
		}
	}
}

func TestALargePlanOffLoopbackNeedsConsent(t *testing.T) {
	b := New(0)
	b.Expect(FreeTurns + 1)
	if b.Take(local) != nil || b.Refusal() != nil {
		t.Error("a turn on loopback was refused")
	}
	err := b.Take(remote)
	if err == nil || !errors.Is(b.Refusal(), err) {
		t.Errorf("Take gave %v, and Refusal %v", err, b.Refusal())
	}

	b = New(600)
	b.Expect(601)
	if b.Approve(remote) != nil || b.RequireWhole() == nil {
		t.Errorf("Approve gave %v, and RequireWhole %v", b.Approve(remote), b.RequireWhole())
	}
}

func TestSharesAddUpToTheWhole(t *testing.T) {
	var sum int64
	for index := 1; index <= 3; index++ {
		share, err := New(10).Share(index, 3)
		if err != nil {
			t.Fatal(err)
		}
		sum += granted(share, local)
	}
	if sum != 10 {
		t.Errorf("three shards sent %d of 10 turns", sum)
	}
	if _, err := New(2).Share(1, 3); err == nil {
		t.Error("a shard with no turn at all was accepted")
	}
}
