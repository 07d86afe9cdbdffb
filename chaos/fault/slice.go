package fault

import (
	"net/http"

	"github.com/Shopify/toxiproxy/v2/toxics"
)

var slice = &kind{
	name:    "slice",
	summary: "the reply comes in packets of at most this size, cut anywhere, with a gap between them",
	params: []param{
		// The toxic recurses without end at a size of 0, which is its default.
		{name: "size", preset: "7B", unit: size, least: "1B", most: "1MiB"},
		{name: "gap", preset: "0s", unit: duration, most: "1m"},
	},
	turn: func(s Spec) TurnFault {
		toxic := &toxics.SlicerToxic{AverageSize: int(s.number("size")), Delay: int(s.duration("gap").Microseconds())}
		return func(t Turn) (*http.Response, error) { return t.pipe(toxic, 0) }
	},
}
