package dependency

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// anyID stands for each part of a path that changes from request to request.
	anyID = ":id"
	// mostRoutes bounds the names that a service with words in its paths can bring.
	mostRoutes = 200
	// mostKeyBytes is how much of a write's body is searched for its key.
	mostKeyBytes = 1 << 20
)

var (
	// fixedPart leaves out ids, tokens, users' words and the fake model's markers.
	fixedPart = regexp.MustCompile(`^(v\d\w{0,6}|[A-Za-z_.:$-]{0,32})$`)
	marker    = regexp.MustCompile(`fpt[a-z]{11}`)

	errLostReply = errors.New("the reply is lost on purpose")
	quiet        = log.New(io.Discard, "", 0)
)

func (p *Proxy) serveHTTP() {
	// A request that crossed the service's close of an idle connection would fail because of us.
	const idle = 500 * time.Millisecond
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 4096, IdleConnTimeout: idle}
	// gRPC comes as HTTP/2 with no TLS, and must go on as HTTP/2.
	second := &http.Transport{DisableCompression: true, Protocols: new(http.Protocols)}
	second.Protocols.SetHTTP2(true)
	second.Protocols.SetUnencryptedHTTP2(true)

	server := &http.Server{ErrorLog: quiet, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 {
			p.forward(w, r, second)
		} else {
			p.forward(w, r, transport)
		}
	})
	p.closers = append(p.closers, transport.CloseIdleConnections, second.CloseIdleConnections)
	go func() { _ = server.Serve(acceptor{p.listener, p}) }() // it ends with the listener
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, transport http.RoundTripper) {
	step := p.stepOf(r.URL.Path)
	use := p.begin(step)
	defer p.end(use)
	if p.meets(Down, step) != nil {
		http.Error(w, `{"error":"fptload failed this request on purpose"}`, http.StatusInternalServerError)
		return
	}
	key, isWrite := p.keyOf(r, step)
	if !p.hold(p.untilHangUp(r), Hang, step) {
		return
	}

	p.update(func() { use.Write, use.Key = isWrite, key })
	reverse := httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = p.Address.web.Scheme
			r.Out.URL.Host = p.Address.web.Host
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			r.Out.Host = ""
		},
		ModifyResponse: func(reply *http.Response) error {
			p.update(func() { use.Write = isWrite && reply.StatusCode < http.StatusBadRequest })
			if p.meets(LostReply, step) != nil || !p.hold(r.Context(), Slow, step) {
				return errLostReply
			}
			return nil
		},
		// With no proxy the agent would see a broken connection too, and no status.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	reverse.ServeHTTP(w, r)
}

// stepOf names a request's route. It leaves out the path of the variable's own URL, which may be a secret.
func (p *Proxy) stepOf(path string) string {
	parts := strings.Split(strings.TrimPrefix(path, strings.TrimSuffix(p.Address.web.Path, "/")), "/")
	for i, part := range parts {
		if !fixedPart.MatchString(part) || marker.MatchString(part) {
			parts[i] = anyID
		}
	}
	step := p.Name + " /" + strings.Trim(strings.Join(parts, "/"), "/")
	p.update(func() {
		if _, known := p.totals[step]; !known && len(p.totals) >= mostRoutes {
			step = p.Name + " (other routes)"
		}
	})
	return step
}

// keyOf reports whether a request changes data, and gives a hash of its key if it has one.
func (p *Proxy) keyOf(r *http.Request, step string) (key string, isWrite bool) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions {
		return "", false
	}
	for _, write := range p.Writes {
		if !strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "/"), write.Path) && !strings.HasSuffix(step, write.Path) {
			continue
		}
		key = r.Header.Get(write.Key)
		if key == "" && write.Key != usualKey {
			key = fieldOf(peek(r), write.Key)
		}
		if key != "" {
			key = fmt.Sprintf("%.8x", sha256.Sum256([]byte(key)))
		}
		return key, true
	}
	return "", false
}

// peek reads the start of a body, and leaves it to be read again.
func peek(r *http.Request) []byte {
	start, _ := io.ReadAll(io.LimitReader(r.Body, mostKeyBytes)) // an error comes again with the rest
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	return start
}

// fieldOf finds the value of a JSON field, at any depth.
func fieldOf(value json.RawMessage, name string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(value, &fields) // anything but an object has no fields
	if found := string(fields[name]); found != "null" && found != `""` && found != "" {
		return found
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if found := fieldOf(fields[key], name); found != "" {
			return found
		}
	}
	return ""
}

// untilHangUp is the request's context. The server ends that on a hang-up only once the body has been read,
// so the body is read ahead while a fault could hold the request.
func (p *Proxy) untilHangUp(r *http.Request) context.Context {
	var mayHold bool
	p.update(func() { mayHold = p.fault != nil && p.fault.Kind == Hang })
	if mayHold && r.ProtoMajor == 1 {
		peek(r)
	}
	return r.Context()
}
