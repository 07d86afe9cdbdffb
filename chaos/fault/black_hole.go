package fault

import (
	"io"
	"net/http"

	"github.com/Shopify/toxiproxy/v2/toxics"
)

var blackHole = &kind{
	name: "black-hole", summary: "the agent gets the request, and nothing ever comes back",
	turn: func(Spec) TurnFault {
		return func(t Turn) (*http.Response, error) {
			t.Hit()
			reply, err := t.pipe(new(toxics.TimeoutToxic), 0)
			if err != nil {
				reply = errorPage(http.StatusBadGateway)
			}
			// The toxic discards bytes, but would pass on the end of the reply as a FIN.
			body := reply.Body
			ctx := t.Request.Context()
			return withBody(reply, readerFunc(func(p []byte) (int, error) {
				if n, _ := body.Read(p); n > 0 {
					return n, nil
				}
				<-ctx.Done()
				return 0, io.ErrClosedPipe
			})), nil
		}
	},
}
