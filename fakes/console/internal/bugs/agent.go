package bugs

import (
	"context"

	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

func dropSecondDelta(p *Parts) {
	next := p.Send
	p.Send = func(ctx context.Context, req contract.Request, opts client.Options) contract.Verdict {
		deltas := map[string]int{}
		onFrame := opts.OnFrame
		opts.OnFrame = func(f contract.Frame) bool {
			if f.Type == contract.TextContent {
				deltas[f.ID]++
				f.Dropped = f.Dropped || deltas[f.ID] == 2
			}
			return onFrame(f)
		}
		return next(ctx, req, opts)
	}
}

func runSentTwice(p *Parts) {
	next := p.Send
	p.Send = func(ctx context.Context, req contract.Request, opts client.Options) contract.Verdict {
		verdict := next(ctx, req, opts)
		if verdict.Outcome == contract.Success {
			next(ctx, req, client.Options{})
		}
		return verdict
	}
}

// stopKeepsAgent stops listening at a Stop, and lets the call run on to its ceiling.
func stopKeepsAgent(p *Parts) {
	next := p.Send
	p.Send = func(ctx context.Context, req contract.Request, opts client.Options) contract.Verdict {
		frames := make(chan contract.Frame)
		taken := make(chan struct{})
		done := make(chan contract.Verdict, 1)
		go func() {
			done <- next(context.WithoutCancel(ctx), req, client.Options{OnFrame: func(f contract.Frame) bool {
				select {
				case frames <- f:
					<-taken
				case <-ctx.Done():
				}
				return true
			}})
		}()
		for {
			select {
			case f := <-frames:
				opts.OnFrame(f)
				taken <- struct{}{}
			case verdict := <-done:
				return verdict
			case <-ctx.Done():
				return contract.Verdict{Outcome: contract.Cancelled}
			}
		}
	}
}
