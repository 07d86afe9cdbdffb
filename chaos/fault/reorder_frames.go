package fault

import (
	"io"
	"net/http"
)

var reorderFrames = &kind{
	name:     "reorder-frames",
	summary:  "the nth frame of this type changes places with the frame after it; a last frame is lost",
	settings: whichFrame("TEXT_MESSAGE_START"),
	turn: func(s Spec) TurnFault {
		return func(t Turn) (*http.Response, error) {
			var held block
			chosen := s.chosen()
			return t.editBlocks(func(b block) (io.Reader, error) {
				switch {
				case chosen(b):
					t.Hit()
					held = b
					return nil, nil
				case held != nil && b.is("any"):
					b = append(b, held...)
					held = nil
				}
				return b.reader(), nil
			})
		}
	},
}
