package fault

import (
	"io"
	"net/http"
)

var unterminated = &kind{
	name: "unterminated", summary: "frames lose the blank line that ends them, and heartbeats are lost, in a stream that lasts at least this long",
	params: []param{lasts},
	turn: func(s Spec) TurnFault {
		least := s.duration("lasts")
		return func(t Turn) (*http.Response, error) {
			reply, err := t.editBlocks(func(b block) (io.Reader, error) {
				if t.Hit(); !b.is("any") {
					return nil, nil // L2: a whole comment line would stop the clock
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
