package fault

import (
	"net/http"

	"fptload/internal/base/spec"
)

var slowStart = &kind{
	name:     "slow-start",
	summary:  "the agent starts this much later, then streams at its own pace; with first=1, a cold start",
	settings: []spec.Setting{{Name: "delay", Default: "12s", Unit: spec.Duration, Least: "1ms"}},
	races:    TTFB,
	turn: func(s Spec) TurnFault {
		delay := s.duration("delay")
		return func(t Turn) (*http.Response, error) {
			t.Hit()
			if err := sleep(t.Request.Context(), delay); err != nil {
				return nil, err
			}
			return t.Agent(t.Request)
		}
	},
}
