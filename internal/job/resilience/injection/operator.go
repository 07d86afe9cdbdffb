package injection

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/record"
)

// operator plays the person who checks the endpoint again after a console's breaker has tripped (H4).
// It skips a console that does not answer, because the browsers' history already shows that.
type operator struct {
	consoles []string
	tripped  time.Time // when it first saw the breaker tripped
}

var operatorClient = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// ask calls route on the first console that answers, and reports whether the endpoint is unavailable.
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

// watch checks the endpoint each time that it is unavailable, until length has passed.
func (o *operator) watch(ctx context.Context, length time.Duration) {
	deadline := time.Now().Add(length)
	for time.Now().Before(deadline) {
		if o.ask(ctx, http.MethodGet, "/endpoint") {
			if o.tripped.IsZero() {
				o.tripped = time.Now()
			}
			o.checkEndpoint(ctx)
		}
		if !clock.Sleep(ctx.Done(), operatorPause) {
			return
		}
	}
}

func (o *operator) breaker() record.Breaker {
	return record.Breaker{Tripped: !o.tripped.IsZero(), At: o.tripped}
}

// operatorPause is how often the operator looks at the breaker.
const operatorPause = 250 * time.Millisecond
