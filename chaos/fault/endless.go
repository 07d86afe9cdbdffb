package fault

import (
	"io"
	"net/http"

	"fptload/internal/base/spec"
)

var endless = &kind{
	name: "endless", summary: "RUN_FINISHED never comes, only a heartbeat this often",
	settings: []spec.Setting{{Name: "every", Default: "5s", Unit: spec.Duration, Least: "1ms"}},
	turn: func(s Spec) TurnFault {
		every := s.duration("every")
		return func(t Turn) (*http.Response, error) {
			heartbeats := pieces(func() (io.Reader, error) {
				return block(": still here\n\n").reader(), sleep(t.Request.Context(), every)
			})
			return t.editBlocks(func(b block) (io.Reader, error) {
				if !b.is("RUN_FINISHED") {
					return b.reader(), nil
				}
				t.Hit()
				return heartbeats, t.Request.Context().Err()
			})
		}
	},
}
