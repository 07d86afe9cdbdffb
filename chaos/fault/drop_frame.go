package fault

import (
	"io"
)

var dropFrame = &kind{
	name: "drop-frame", summary: "the nth frame of this type is lost",
	settings: whichFrame("RUN_FINISHED"),
	turn:     func(s Spec) TurnFault { return s.replaceFrame(func(block) io.Reader { return nil }) },
}
