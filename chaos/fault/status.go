package fault

import (
	"net/http"
)

var status = &kind{
	name: "status", summary: "the proxy answers with this 4xx or 5xx, and the agent is not asked",
	params: []param{{name: "code", preset: "503", unit: number, least: "400", most: "599"}},
	turn: func(s Spec) TurnFault {
		code := int(s.number("code"))
		return func(t Turn) (*http.Response, error) {
			t.Hit()
			return errorPage(code), nil
		}
	},
}
