package fault

import (
	"io"

	"fptload/internal/base/spec"
)

var oversizeFrame = &kind{
	name:    "oversize-frame",
	summary: "a frame with this much data is put in before the nth frame of this type",
	settings: append([]spec.Setting{
		{Name: "size", Default: "300KiB", Unit: spec.Size, Least: "64B", Most: "64MiB"},
	}, whichFrame("any")...),
	turn: func(s Spec) TurnFault {
		huge := padding(s.number("size"))
		return s.replaceFrame(func(b block) io.Reader { return io.MultiReader(huge.reader(), b.reader()) })
	},
}
