package fault

import (
	"net/http"

	"github.com/Shopify/toxiproxy/v2/toxics"

	"fptload/internal/base/spec"
)

var slice = &kind{
	name:    "slice",
	summary: "the reply comes in packets of at most this size, cut anywhere, with a gap between them",
	settings: []spec.Setting{
		// The toxic recurses without end at a size of 0, which is its default.
		{Name: "size", Default: "7B", Unit: spec.Size, Least: "1B", Most: "1MiB"},
		{Name: "gap", Default: "0s", Unit: spec.Duration, Most: "1m"},
	},
	turn: func(s Spec) TurnFault {
		toxic := &toxics.SlicerToxic{AverageSize: int(s.number("size")), Delay: int(s.duration("gap").Microseconds())}
		return func(t Turn) (*http.Response, error) { return t.pipe(toxic, 0) }
	},
}
