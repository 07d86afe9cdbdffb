package fault

import (
	"io"
)

var badInterrupt = &kind{
	name:     "bad-interrupt",
	summary:  "the nth frame of this type becomes an interrupt of an unknown kind",
	settings: whichFrame("RUN_FINISHED"),
	turn: func(s Spec) TurnFault {
		interrupt := frameOf(`{"type":"RUN_FINISHED","outcome":{"type":"interrupt",` +
			`"interrupts":[{"kind":"confirm","prompt":"Tiếp tục?"}]}}`)
		return s.replaceFrame(func(block) io.Reader { return interrupt.reader() })
	},
}
