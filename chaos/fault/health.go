package fault

import (
	"fmt"
	"net/http"
	"strings"

	"fptload/internal/base/spec"
)

var health = &kind{
	name:    "health",
	summary: "/health reports this status (ok, degraded or down) and protocol version; turns are left alone",
	settings: []spec.Setting{
		{Name: "status", Default: "down", OneOf: []string{"ok", "degraded", "down"}},
		{Name: "version", Default: "1", Unit: spec.Count, Most: "1000"},
	},
	turn: func(s Spec) TurnFault {
		body := fmt.Sprintf(`{"status":%q,"protocolVersions":["%d"]}`, s.text("status"), s.number("version"))
		return func(t Turn) (*http.Response, error) {
			if !strings.HasSuffix(t.Request.URL.Path, "/health") {
				return t.Agent(t.Request)
			}
			t.Hit()
			return answer(http.StatusOK, "application/json", body), nil
		}
	},
}
