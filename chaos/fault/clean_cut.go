package fault

import (
	"io"
	"net/http"

	"fptload/internal/base/spec"
)

// The Console stores a cleanly cut stream as a complete, successful answer (S8).
var cleanCut = &kind{
	name:     "clean-cut",
	summary:  "the body ends properly after so many frames, as when an agent crashes behind a proxy",
	settings: []spec.Setting{afterFrames},
	turn: func(s Spec) TurnFault {
		after := s.number("after")
		return func(t Turn) (*http.Response, error) {
			left := after
			return t.editBlocks(func(b block) (io.Reader, error) {
				if b.is("any") {
					left--
				}
				if left >= 0 {
					return b.reader(), nil
				}
				t.Hit()
				return nil, io.EOF
			})
		}
	},
}
