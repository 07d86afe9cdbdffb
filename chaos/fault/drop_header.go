package fault

import (
	"net/http"

	"fptload/internal/base/spec"
)

var dropHeader = &kind{
	name:     "drop-header",
	summary:  "the reply loses this header, as when a framework or a gateway does not pass it on",
	settings: []spec.Setting{{Name: "name", Default: "X-Accel-Buffering"}},
	turn: func(s Spec) TurnFault {
		name := s.text("name")
		return func(t Turn) (*http.Response, error) {
			reply, err := t.Agent(t.Request)
			if err == nil && reply.Header.Values(name) != nil {
				t.Hit()
				reply.Header.Del(name)
			}
			return reply, err
		}
	},
}
