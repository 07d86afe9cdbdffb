package fault

import (
	"net/http"
	"path"

	"fptload/internal/base/spec"
)

var redirect = &kind{
	name:    "redirect",
	summary: "the proxy redirects to the same path with a trailing slash: 301, 302, 307 or 308",
	settings: []spec.Setting{
		{Name: "code", Default: "307", Unit: spec.Count, OneOf: []string{"301", "302", "307", "308"}},
	},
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
