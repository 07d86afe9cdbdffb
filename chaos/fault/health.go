package fault

import (
	"fmt"
	"net/http"
	"strings"
)

var health = &kind{
	name:    "health",
	summary: "/health reports this status (ok, degraded or down) and protocol version; turns are left alone",
	params: []param{
		{name: "status", preset: "down", oneOf: []string{"ok", "degraded", "down"}},
		{name: "version", preset: "1", unit: number, most: "1000"},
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
