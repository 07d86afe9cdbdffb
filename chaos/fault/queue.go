package fault

import (
	"net/http"
	"time"

	"fptload/internal/base/spec"
)

var queue = &kind{
	name:    "queue",
	summary: "each turn keeps one of so many workers busy for a time, and the turns that find none free wait",
	settings: []spec.Setting{
		{Name: "workers", Default: "1", Unit: spec.Count, Least: "1", Most: "100000"},
		{Name: "busy", Default: "12s", Unit: spec.Duration, Least: "1ms"},
	},
	races: TTFB,
	turn: func(s Spec) TurnFault {
		workers := make(chan struct{}, s.number("workers"))
		busy := s.duration("busy")
		return func(t Turn) (*http.Response, error) {
			select {
			case workers <- struct{}{}:
			default:
				t.Hit()
				select {
				case workers <- struct{}{}:
				case <-t.Request.Context().Done():
					return nil, t.Request.Context().Err()
				}
			}
			time.AfterFunc(busy, func() { <-workers })
			return t.Agent(t.Request)
		}
	},
}
