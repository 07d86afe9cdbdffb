package fault

import (
	"context"
	"errors"
	"net/http"
	"time"

	"fptload/internal/base/spec"
)

var idleTimeout = &kind{
	name:     "idle-timeout",
	summary:  "the proxy gives up on an agent that is silent for this long: 504 before the head, a cut after it",
	settings: []spec.Setting{{Name: "after", Default: "10s", Unit: spec.Duration, Least: "1ms"}},
	turn: func(s Spec) TurnFault {
		limit := s.duration("after")
		return func(t Turn) (*http.Response, error) {
			ctx, giveUp := context.WithCancel(t.Request.Context())
			timer := time.AfterFunc(limit, giveUp)
			reply, err := t.Agent(t.Request.WithContext(ctx))
			expired := !timer.Stop()
			if err != nil {
				if !expired {
					return nil, err
				}
				t.Hit()
				return errorPage(http.StatusGatewayTimeout), nil
			}
			body := reply.Body
			return withBody(reply, readerFunc(func(p []byte) (int, error) {
				timer.Reset(limit)
				n, err := body.Read(p)
				timer.Stop()
				if errors.Is(err, context.Canceled) && t.Request.Context().Err() == nil {
					t.Hit()
				}
				return n, err
			})), nil
		}
	},
}
