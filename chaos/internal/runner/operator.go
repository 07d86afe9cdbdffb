package runner

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"fptload/internal/load"
	"fptload/internal/result"
)

// operator is who puts an endpoint on the air again once a console's breaker has tripped (H4).
// It passes over a console that does not answer: the browsers' history shows that.
type operator struct {
	consoles []string
	tripped  time.Time // when it first saw so
}

var operatorClient = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// ask reports whether some console said that the endpoint is not available.
func (o *operator) ask(ctx context.Context, method, route string) (unavailable bool) {
	for _, base := range o.consoles {
		req, _ := http.NewRequestWithContext(ctx, method, base+route, nil) // the URL is our own
		reply, err := operatorClient.Do(req)
		if err != nil {
			continue
		}
		endpoint := struct{ Available bool }{true}
		_ = json.NewDecoder(reply.Body).Decode(&endpoint)
		reply.Body.Close()
		return !endpoint.Available
	}
	return false
}

func (o *operator) checkEndpoint(ctx context.Context) { o.ask(ctx, http.MethodPost, "/endpoint/check") }

// watch checks the endpoint whenever it is off the air, for so long.
func (o *operator) watch(ctx context.Context, length time.Duration) {
	for until := time.Now().Add(length); time.Now().Before(until); {
		if o.ask(ctx, http.MethodGet, "/endpoint") {
			if o.tripped.IsZero() {
				o.tripped = time.Now()
			}
			o.checkEndpoint(ctx)
		}
		if !load.Sleep(ctx.Done(), 250*time.Millisecond) {
			return
		}
	}
}

func (o *operator) breaker() result.Breaker {
	return result.Breaker{Tripped: !o.tripped.IsZero(), At: o.tripped}
}
