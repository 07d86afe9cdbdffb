package fault

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"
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

// pieces reads what next returns, piece after piece. A piece may be nil, or come with the last error.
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

// lasts lets a fault that only harms a long answer be rehearsed on a quick agent.
var lasts = param{name: "lasts", preset: "0s", unit: duration, races: TTFB}

// lasting is body, but does not end before d has passed.
func lasting(ctx context.Context, body io.Reader, d time.Duration) io.Reader {
	end := time.Now().Add(d)
	return io.MultiReader(body, readerFunc(func([]byte) (int, error) {
		if err := sleep(ctx, time.Until(end)); err != nil {
			return 0, err
		}
		return 0, io.EOF
	}))
}

// answer is a reply of the proxy's own.
func answer(status int, contentType, body string) *http.Response {
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {contentType}},
		ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
}

func errorPage(status int) *http.Response {
	return answer(status, "text/plain; charset=utf-8", "fptload fake proxy: "+http.StatusText(status)+"\n")
}
