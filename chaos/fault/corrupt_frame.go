package fault

import (
	"io"
	"strings"
)

var corruptFrame = &kind{
	name: "corrupt-frame", summary: "the nth frame of this type loses the second half of its JSON",
	settings: whichFrame("TEXT_MESSAGE_CONTENT"),
	turn: func(s Spec) TurnFault {
		return s.replaceFrame(func(b block) io.Reader {
			data := b.data()
			return frameOf(strings.ToValidUTF8(string(data[:len(data)/2]), "")).reader()
		})
	},
}
