package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	start    = `data: {"type":"TEXT_MESSAGE_START","messageId":"m"}` + "\n\n"
	content  = `data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Đơn"}` + "\n\n"
	beat     = ": ping\n\n"
	finished = `data: {"type":"RUN_FINISHED","outcome":{"type":"success"}}` + "\n\n"
	whole    = start + content + beat + finished
)

func send(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, text)
	w.(http.Flusher).Flush()
}

func quickAgent(w http.ResponseWriter, _ *http.Request) { send(w, whole) }

// heldAgent sends two frames, and the rest once release is closed.
func heldAgent(release chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		send(w, start+content)
		select {
		case <-release:
			send(w, beat+finished)
		case <-r.Context().Done():
		}
	}
}

type rig struct {
	*Proxy
	t      *testing.T
	client *http.Client
}

func newRig(t *testing.T, agent http.HandlerFunc) rig {
	server := httptest.NewServer(agent)
	t.Cleanup(server.Close)
	return rigFor(t, server.URL, Config{})
}

func rigFor(t *testing.T, upstream string, config Config) rig {
	config.Listener = must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	config.Upstream = must(url.Parse(upstream))
	r := rig{must(Start(config)), t, &http.Client{
		Transport:     &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 100},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	t.Cleanup(r.client.CloseIdleConnections)
	t.Cleanup(r.Close)
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r rig) inject(spec string) int { return must(r.Inject(r.t.Context(), spec)) }

func (r rig) hits(id int) []string { return must(r.Status(r.t.Context(), id)).RunIDs }

func (r rig) request(runID string) *http.Request {
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.URL()+"/runs",
		strings.NewReader(`{"runId":"`+runID+`"}`)))
	request.Header.Set("Accept-Encoding", "gzip")
	return request
}

type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

func (r rig) do(request *http.Request) reply {
	response, err := r.client.Do(request)
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(body), err}
}

func (r rig) turn(runID string) reply { return r.do(r.request(runID)) }

// open starts a turn on heldAgent and reads its two frames.
func (r rig) open(runID string) io.Reader {
	response, err := r.client.Do(r.request(runID))
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { response.Body.Close() })
	body := bufio.NewReader(response.Body)
	must(body.Discard(len(start + content)))
	return body
}
