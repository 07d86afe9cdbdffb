package client

import (
	"encoding/hex"
	"net/http"
)

// startTrace makes the turn the root of a new trace, if the client traces and the turn has no
// traceparent of its own. The header is that of W3C Trace Context, with the flag "sampled" set.
func (t *Turn) startTrace(header, own http.Header) {
	if !t.client.config.Trace || own.Get("Traceparent") != "" {
		return
	}
	t.traceID = hex.EncodeToString(append(random8(), random8()...))
	header.Set("Traceparent", "00-"+t.traceID+"-"+hex.EncodeToString(random8())+"-01")
}
