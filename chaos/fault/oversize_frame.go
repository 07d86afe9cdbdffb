package fault

import (
	"io"
)

var oversizeFrame = &kind{
	name:    "oversize-frame",
	summary: "a frame with this much data is put in before the nth frame of this type",
	params: append([]param{
		{name: "size", preset: "300KiB", unit: size, least: "64B", most: "64MiB"},
	}, whichFrame("any")...),
	turn: func(s Spec) TurnFault {
		huge := padding(s.number("size"))
		return s.replaceFrame(func(b block) io.Reader { return io.MultiReader(huge.reader(), b.reader()) })
	},
}
