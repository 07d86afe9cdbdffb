package fault

import (
	"net/http"

	"github.com/Shopify/toxiproxy/v2/toxics"

	"fptload/internal/base/spec"
)

var bandwidth = &kind{
	name: "bandwidth", summary: "the reply flows no faster than this",
	// The toxic counts in whole KB/s, and stalls for ever at 0.
	settings: []spec.Setting{{Name: "rate", Default: "2KB/s", Unit: spec.ByteRate, Least: "1KB/s", Most: "1GB/s"}},
	turn: func(s Spec) TurnFault {
		toxic := &toxics.BandwidthToxic{Rate: s.number("rate") / 1000}
		return func(t Turn) (*http.Response, error) { return t.pipe(toxic, 0) }
	},
}
