package fault

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"fptload/internal/base/spec"
)

// readerFunc is a function as an io.Reader.
type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// withBody gives reply another body, of unknown length. Closing it closes the agent's.
func withBody(reply *http.Response, body io.Reader) *http.Response {
	reply.Body = struct {
		io.Reader
		io.Closer
	}{body, reply.Body}
	reply.ContentLength = -1
	reply.Header.Del("Content-Length")
	return reply
}

// pieces concatenates the readers that next returns, until next returns an error.
// A reader may be nil. One that comes together with the error is still read.
func pieces(next func() (io.Reader, error)) io.Reader {
	var piece io.Reader
	var last error
	return readerFunc(func(p []byte) (int, error) {
		for {
			if piece != nil {
				if n, _ := piece.Read(p); n > 0 {
					return n, nil
				}
			}
			if last != nil {
				return 0, last
			}
			piece, last = next()
		}
	})
}

// lasts is the minimum length of a reply. With it, a fault that only harms long
// answers can be tested on a fast agent.
var lasts = spec.Setting{Name: "lasts", Default: "0s", Unit: spec.Duration}

// lasting reads body, and delays its EOF until d has passed.
func lasting(ctx context.Context, body io.Reader, d time.Duration) io.Reader {
	end := time.Now().Add(d)
	return io.MultiReader(body, readerFunc(func([]byte) (int, error) {
		if err := sleep(ctx, time.Until(end)); err != nil {
			return 0, err
		}
		return 0, io.EOF
	}))
}

// answer builds a reply that comes from the proxy, not from the agent.
func answer(status int, contentType, body string) *http.Response {
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {contentType}},
		ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
}

func errorPage(status int) *http.Response {
	return answer(status, "text/plain; charset=utf-8", "fptload fake proxy: "+http.StatusText(status)+"\n")
}
