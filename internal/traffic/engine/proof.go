package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/contract"
)

const (
	// mostUnproven bounds the turns that an agent gets before one of them shows the fake model's words.
	mostUnproven = 20
	// mostWordless is how many good turns may lack those words. An agent may answer a greeting by itself.
	mostWordless = 5
)

// The ids of the checks that a Proof gives.
const (
	CheckFirstTurns = "first-turns"
	CheckModelTool  = "model-tool"
)

// Proof keeps turns from an agent until one has shown the fake model's words reaching a user. No setting
// can show that: an agent may keep a paid model's address in its own code. A nil Proof lets all turns go.
type Proof struct {
	// allowed says that the user gave --max-turns, and so accepts paid turns.
	allowed bool
	// decided is closed when turns are proven free, or are stopped.
	decided chan struct{}

	mu                       sync.Mutex
	proven, stopped          bool
	started, ended, wordless int
	called                   bool              // whether the fake model got any call
	last, broke              *contract.Verdict // the last turn, and one that broke the contract
	undecided                string            // see record.Linked.Undecided
	lastCall                 string            // see link.Model.LastCall
}

// NewProof starts with nothing proven.
func NewProof(b *budget.Budget) *Proof {
	return &Proof{allowed: b.Explicit(), decided: make(chan struct{})}
}

// Waive lets all turns go, for an agent that is known to be free.
func (p *Proof) Waive() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.decide(&p.proven)
}

// Hear takes an answer that came after its turn had timed out.
func (p *Proof) Hear(answer string) {
	if p != nil && record.HasWords(answer) {
		p.Waive()
	}
}

// Stopped reports whether no more turns may go.
func (p *Proof) Stopped() bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped
}

// Holds reports whether turns are proven free, or need no proof.
func (p *Proof) Holds() bool {
	if p == nil {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.proven
}

// Pending reports whether turns are still held back.
func (p *Proof) Pending() bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.proven && !p.stopped && !p.allowed
}

// decide sets p.proven or p.stopped.
func (p *Proof) decide(outcome *bool) {
	if !p.proven && !p.stopped {
		close(p.decided)
	}
	*outcome = true
}

// admit reports whether a turn may go. Past mostUnproven, it waits for the turns that are open.
func (p *Proof) admit(ctx context.Context) bool {
	if p == nil {
		return true
	}
	p.mu.Lock()
	p.started++
	waits := p.started > mostUnproven && !p.allowed
	p.mu.Unlock()

	if waits {
		select {
		case <-p.decided:
		case <-ctx.Done():
			return false
		}
	}
	return !p.Stopped()
}

// observe takes a turn that has ended. linked is nil if its calls are not known.
// called says whether the fake model has had any call so far.
func (p *Proof) observe(v *contract.Verdict, linked *record.Linked, called bool) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended++
	p.last = v
	p.called = p.called || called

	switch {
	case linked != nil && linked.Undecided() != "":
		p.undecided = linked.Undecided()
		p.decide(&p.stopped)
	case linked != nil && linked.HasWords():
		p.decide(&p.proven)
	case v.Good():
		p.wordless++
	case v.Counts() && v.Outcome != contract.AgentError && v.Reason() != string(contract.BadAnswer):
		p.broke = v
	}
	if !p.proven && !p.allowed && (p.wordless >= mostWordless || p.ended >= mostUnproven) {
		p.decide(&p.stopped)
	}
}

// mayExplain reports whether a turn without the model's words is worth a closer look.
func (p *Proof) mayExplain() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.proven && p.ended < mostUnproven
}

// explain keeps what a turn last asked of the model.
func (p *Proof) explain(lastCall string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastCall = cmp.Or(lastCall, p.lastCall)
}

// Report gives the check that says why turns were not proven free, if they were not. Or it warns in facts.
func (p *Proof) Report(facts *record.Facts) []record.Check {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()

	var check record.Check
	switch {
	case p.undecided != "":
		check = record.Check{ID: CheckModelTool, Detail: "stopped: " + plain.Line(p.undecided)}
		check.Fix = "give --model-tool NAME for each tool that may really run, and for the one that gives the answer"
	case p.proven, !p.stopped && p.wordless == 0: // other checks say why no turn was good
		return nil
	case p.allowed && !p.called:
		facts.Warn("turns were not proven free, and went on as paid ones within --max-turns: " + link.NeverCalled)
		return nil
	default:
		check = p.unproven()
	}
	facts.Stop = &check
	return []record.Check{check}
}

// unproven is the check of an agent whose users never got the fake model's words.
func (p *Proof) unproven() record.Check {
	seen := link.NeverCalled
	fix := link.NeverCalledFix
	if p.called {
		seen = "the fake model was called, but no user got its words"
		fix = "if a guardrail or a router turns the question away, run `fptload init --agent-cmd …`, which finds " +
			"the way past it, or write model-rules in fptload.yaml; also see that the fake model writes the answer"
	}
	if !p.allowed {
		fix += "; or allow paid turns, as with --max-turns 500"
	}

	check := record.Check{ID: CheckFirstTurns, Fix: fix}
	example := "the last one was answered " + plain.Quote(p.last.AnswerExcerpt, 100)
	switch {
	case p.broke != nil && !p.allowed:
		check.Status = record.Fail
		example = fmt.Sprintf("one got %s (%s)", p.broke.Reason(), p.broke.Why())
	case !p.last.Good():
		example = "the last one ended with " + cmp.Or(p.last.Why(), p.last.Reason())
	}
	check.Detail = fmt.Sprintf("%s did not prove that turns are free: %s; %s",
		english.Plural(p.ended, "turn", ""), seen, example)
	if p.lastCall != "" {
		check.Detail += "; " + p.lastCall
	}
	return check
}
