package fault

import (
	"net/http"
	"time"
)

var queue = &kind{
	name:    "queue",
	summary: "each turn keeps one of so many workers busy for a time, and the turns that find none free wait",
	params: []param{
		{name: "workers", preset: "1", unit: number, least: "1", most: "100000"},
		{name: "busy", preset: "12s", unit: duration, least: "1ms", races: TTFB},
	},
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
