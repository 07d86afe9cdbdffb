package client

import (
	"context"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/wire/contract"
)

func TestDialsWaitInTurnAndTheWaitIsNotTheAgents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deaf := func(ctx context.Context, _ string) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		c := newClient(t, Config{URL: "http://127.0.0.1", Dial: deaf})
		verdicts := make([]contract.Verdict, 3*mostDials)
		var users sync.WaitGroup
		for i := range verdicts {
			users.Go(func() { verdicts[i] = send(t, c) })
		}
		users.Wait()

		waves := map[time.Duration]int{}
		for _, v := range verdicts {
			waves[v.Timings.Queued.Duration()]++
			if v.Code != contract.ConnectTimeout || v.Timings.Total.Duration() != c.config.Limits.Connect {
				t.Fatalf("the agent did not get its whole time, and no more: %+v", v)
			}
		}
		if waves[0] != mostDials || waves[dialLease] != mostDials || waves[2*dialLease] != mostDials {
			t.Errorf("turns by their wait: %v", waves)
		}
	})
}
