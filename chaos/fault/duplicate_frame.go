package fault

import (
	"io"
)

var duplicateFrame = &kind{
	name: "duplicate-frame", summary: "the nth frame of this type (or of type any) is sent twice",
	settings: whichFrame("TEXT_MESSAGE_CONTENT"),
	turn: func(s Spec) TurnFault {
		return s.replaceFrame(func(b block) io.Reader { return io.MultiReader(b.reader(), b.reader()) })
	},
}
