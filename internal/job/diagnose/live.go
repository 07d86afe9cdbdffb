package diagnose

import (
	"cmp"
	"context"
	"sync"

	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// keptRecordings is how many late turns of a search keep their recording.
const keptRecordings = 3

// liveAgent sends turns to the real agent, through the engine.
type liveAgent struct {
	engine *engine.Engine
	opts   Options
	tapes  *recording.Budget
	// file is what a turn with an attachment carries.
	file contract.Attachment

	mu   sync.Mutex
	kept []Probe
}

// play uses a new runId each time, because an agent answers a repeated one from its store (Q5).
// It listens on past a timeout, since the headers and the pace of a late reply are evidence.
func (a *liveAgent) play(ctx context.Context, name string, t *turn, options client.Options) (_ Probe, sent bool) {
	request := a.engine.Config().Client.NewRequest(cmp.Or(t.threadID, client.NewThreadID()), t.input)
	if request.UserID == client.DefaultUserID && t.phase != probing {
		request.UserID = request.ThreadID // an agent may well queue the turns of one user
	}
	if t.attachment {
		file := a.file
		file.ID = client.NewThreadID() // an agent fetches each id once (Q6)
		request.Attachments = []contract.Attachment{file}
	}
	next := &engine.Turn{Request: request, Options: options, Tags: record.Tags{"probe": name}, Number: t.number()}
	ended, played, err := a.engine.PlayTaped(ctx, next, a.tapes)
	if err != nil {
		unsent := contract.Verdict{Outcome: contract.Cancelled}
		t.ended = &record.Turn{Verdict: &unsent}
		return newProbe(name, &recording.Recording{Request: request, Verdict: unsent}), false
	}
	p := newProbe(name, a.engine.Keep(ctx, played, a.opts.ListenOn))
	t.observe(ended, p)
	t.maskedInput = a.engine.Config().Client.Redact(t.input)
	t.source = cmp.Or(ended.Source, a.opts.Earlier.source(t.input))
	a.opts.onTurn(t.late)
	return p, true
}

// send implements sender.
func (a *liveAgent) send(ctx context.Context, t *turn) bool {
	p, sent := a.play(ctx, string(t.phase), t, client.Options{Address: t.address, NewConnection: t.newConnection})
	if t.address.IsValid() && p.shape == refused {
		t.failure = "" // the Console would go on to the next address; the coverage shows that this one was not tried
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if t.late && len(a.kept) < keptRecordings {
		a.kept = append(a.kept, p)
	}
	return sent
}

// observe fills in how the turn ended, and what its recording shows besides.
func (t *turn) observe(ended *record.Turn, p Probe) {
	v := ended.Verdict
	full := p.fullVerdict().Timings
	t.ended = ended
	t.threadID = v.ThreadID
	t.shape = p.shape
	t.header = p.replicaHeaders()
	t.answered = full.TTFB > 0
	t.late = v.Code == contract.TTFBTimeout || v.Code == contract.ConnectTimeout || v.Has(contract.TTFBAtRisk)
	t.wait = cmp.Or(full.TTFB, p.lasted()).Duration()
	t.took = max(v.Timings.Total.Duration(), full.Stream.Duration(), t.wait)
	if !t.late && !v.Good() {
		t.failure = p.failure()
	}
}
