package fault

import (
	"net/http"
	"path"
)

var redirect = &kind{
	name:    "redirect",
	summary: "the proxy redirects to the same path with a trailing slash: 301, 302, 307 or 308",
	params:  []param{{name: "code", preset: "307", unit: number, oneOf: []string{"301", "302", "307", "308"}}},
	turn: func(s Spec) TurnFault {
		code := int(s.number("code"))
		return func(t Turn) (*http.Response, error) {
			t.Hit()
			reply := errorPage(code)
			reply.Header.Set("Location", "./"+path.Base(t.Request.URL.EscapedPath())+"/")
			return reply, nil
		}
	},
}
