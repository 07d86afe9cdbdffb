package fault

import (
	"net/http"

	"fptload/internal/base/spec"
)

var status = &kind{
	name: "status", summary: "the proxy answers with this 4xx or 5xx, and the agent is not asked",
	settings: []spec.Setting{{Name: "code", Default: "503", Unit: spec.Count, Least: "400", Most: "599"}},
	turn: func(s Spec) TurnFault {
		code := int(s.number("code"))
		return func(t Turn) (*http.Response, error) {
			t.Hit()
			return errorPage(code), nil
		}
	},
}
