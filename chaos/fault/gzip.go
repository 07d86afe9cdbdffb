package fault

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"

	"fptload/internal/base/spec"
)

var unflushedGzip = &kind{
	name:     "gzip",
	summary:  "a stream that lasts at least this long is compressed and never flushed, if the client accepts gzip",
	settings: []spec.Setting{lasts},
	races:    TTFB,
	turn: func(s Spec) TurnFault {
		least := s.duration("lasts")
		return func(t Turn) (*http.Response, error) {
			if !strings.Contains(t.Request.Header.Get("Accept-Encoding"), "gzip") {
				return t.Agent(t.Request)
			}
			reply, err := t.plain()
			if err != nil || !readableStream(reply) {
				return reply, err
			}
			t.Hit()
			reply.Header.Set("Content-Encoding", "gzip")
			return withBody(reply, compressed(lasting(t.Request.Context(), reply.Body, least))), nil
		}
	},
}

func compressed(body io.Reader) io.Reader {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	in := make([]byte, 4096)
	return pieces(func() (io.Reader, error) {
		n, err := body.Read(in)
		_, _ = zip.Write(in[:n]) // writing to a bytes.Buffer cannot fail
		if err == io.EOF {
			zip.Close()
		}
		return &out, err
	})
}
