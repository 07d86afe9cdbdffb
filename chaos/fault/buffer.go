package fault

import (
	"bytes"
	"io"
	"net/http"

	"fptload/internal/base/spec"
)

// maxBuffered is twice the stream size limit (L6). As in a real proxy, a full buffer is flushed.
const maxBuffered = 16 << 20

var buffer = &kind{
	name:     "buffer",
	summary:  "the whole reply is held until the agent has finished, which takes at least this long",
	settings: []spec.Setting{lasts},
	races:    TTFB,
	turn: func(s Spec) TurnFault {
		least := s.duration("lasts")
		return func(t Turn) (*http.Response, error) {
			t.Hit()
			reply, err := t.Agent(t.Request)
			if err != nil {
				return nil, err
			}
			body := lasting(t.Request.Context(), reply.Body, least)
			held, err := io.ReadAll(io.LimitReader(body, maxBuffered))
			if err != nil {
				body = readerFunc(func([]byte) (int, error) { return 0, err })
			}
			return withBody(reply, io.MultiReader(bytes.NewReader(held), body)), nil
		}
	},
}
