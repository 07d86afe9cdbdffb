package fault

import (
	"net"

	"fptload/internal/base/spec"
)

var reset = &kind{
	name:     "reset",
	summary:  "the connection is reset (RST) after so many frames; hits open streams too",
	settings: []spec.Setting{afterFrames},
	gate: func(Spec) GateFault {
		return func(t Turn) error {
			t.Hit()
			t.Conn.Reset()
			return net.ErrClosed
		}
	},
}
