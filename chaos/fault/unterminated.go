package fault

import (
	"io"
	"net/http"

	"fptload/internal/base/spec"
)

var unterminated = &kind{
	name:     "unterminated",
	summary:  "frames lose their closing blank line and heartbeats are lost, in a stream at least this long",
	settings: []spec.Setting{lasts},
	races:    TTFB,
	turn: func(s Spec) TurnFault {
		least := s.duration("lasts")
		return func(t Turn) (*http.Response, error) {
			reply, err := t.editBlocks(func(b block) (io.Reader, error) {
				t.Hit()
				if !b.is("any") {
					return nil, nil // drop heartbeats: a complete comment line would satisfy the TTFB timeout (L2)
				}
				return block("data: " + string(b.data()) + "\n").reader(), nil
			})
			if err != nil || !readableStream(reply) {
				return reply, err
			}
			return withBody(reply, lasting(t.Request.Context(), reply.Body, least)), nil
		}
	},
}
