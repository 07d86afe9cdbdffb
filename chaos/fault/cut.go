package fault

import (
	"net/http"

	"github.com/Shopify/toxiproxy/v2/toxics"

	"fptload/internal/base/spec"
)

var cut = &kind{
	name:     "cut",
	summary:  "the connection closes after this many bytes of the reply, its head included",
	settings: []spec.Setting{{Name: "after", Default: "400B", Unit: spec.Size, Most: "1GiB"}},
	turn: func(s Spec) TurnFault {
		toxic := &toxics.LimitDataToxic{Bytes: s.number("after")}
		return func(t Turn) (*http.Response, error) { return t.pipe(toxic, toxic.Bytes) }
	},
}
