// Package proxy is the fault proxy: an HTTP reverse proxy that passes any
// traffic untouched, until faults are injected, in this process or over HTTP.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"fptload/chaos/internal/wire"
	"fptload/internal/base/plain"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// Config says where a proxy listens and where it sends requests.
type Config struct {
	Listener    *net.TCPListener
	ListenTLS   *tls.Config // nil for plain HTTP
	Upstream    *url.URL    // its path goes before each request's
	UpstreamTLS *tls.Config
	Via         *url.URL                // a forward proxy on the way upstream, if any
	Hosts       map[string][]netip.Addr // addresses of names, in place of DNS
	Sources     []netip.Addr            // local addresses for connections to the upstream
	Header      http.Header             // set on every request
	Seed        uint64
	OnError     func(error) // told when the upstream cannot be reached; may be nil
}

// Proxy is a running fault proxy.
type Proxy struct {
	config    Config
	listener  *wire.Listener
	server    *http.Server
	transport *http.Transport
	metrics   *metrics
	buffers   buffers

	active atomic.Pointer[[]*injection] // replaced whole, so that requests take no lock

	reached atomic.Bool           // the upstream has accepted a connection
	trouble atomic.Pointer[error] // the first trouble of the proxy's own

	mu         sync.Mutex
	injections []*injection
	lastID     int
}

// upstreamConnectTimeout is long, so that the client's own time limits decide.
const upstreamConnectTimeout = time.Minute

type connKey struct{}

// quiet discards net/http's log lines about broken streams, which faults cause on purpose.
var quiet = log.New(io.Discard, "", 0)

// Start injects faults, and then serves until Close. It takes over the listener even if it fails.
func Start(config Config, faults ...string) (*Proxy, error) {
	p := &Proxy{config: config, listener: wire.NewListener(config.Listener, config.ListenTLS), metrics: newMetrics()}
	p.active.Store(new([]*injection))
	p.transport = client.NewTransport(client.Config{
		URL:     (&url.URL{Scheme: config.Upstream.Scheme, Host: config.Upstream.Host}).String(),
		Header:  config.Header,
		TLS:     config.UpstreamTLS,
		Proxy:   config.Via,
		Hosts:   config.Hosts,
		Sources: config.Sources,
		Limits:  contract.Limits{Connect: upstreamConnectTimeout},
	})
	p.transport.DisableCompression = true
	p.transport.MaxIdleConnsPerHost = 4096
	// net/http does not read a Keep-Alive header, whose timeout may be as short as 1 s. A turn that
	// crossed the server's close would get a 502 caused by the proxy.
	p.transport.IdleConnTimeout = 500 * time.Millisecond
	p.listener.OnError = p.noteTrouble
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.forward),
		ErrorLog:          quiet,
		ReadHeaderTimeout: time.Minute,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, c)
		},
	}
	for _, spec := range faults {
		if _, err := p.Inject(context.Background(), spec); err != nil {
			p.Close()
			return nil, err
		}
	}
	go func() {
		if err := p.server.Serve(p.listener); !errors.Is(err, http.ErrServerClosed) {
			p.report(err)
		}
	}()
	return p, nil
}

// URL is the base URL that clients use instead of the upstream's.
func (p *Proxy) URL() string {
	if p.config.ListenTLS != nil {
		return "https://" + p.listener.Addr().String()
	}
	return "http://" + p.listener.Addr().String()
}

// Close heals every fault and ends every connection.
func (p *Proxy) Close() {
	p.server.Close()
	p.listener.Close()
	for _, in := range *p.active.Load() {
		_ = p.Heal(context.Background(), in.id) // cannot fail: a closed listener is not reopened
	}
	p.transport.CloseIdleConnections()
}

func (p *Proxy) report(err error) {
	if p.config.OnError != nil {
		p.config.OnError(err)
	}
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	p.metrics.requests.Inc()
	p.metrics.open.Inc()
	defer p.metrics.open.Dec()
	x := &exchange{proxy: p, conn: r.Context().Value(connKey{}).(*wire.Conn), path: r.URL.Path, header: w.Header()}
	stop := context.AfterFunc(r.Context(), x.conn.Abandon)
	defer stop()
	if err := x.readRunID(w, r); err != nil {
		http.Error(w, "fptload fake proxy: the request's body is incomplete", http.StatusBadRequest)
		return
	}
	w.Header()["Content-Type"] = nil // or net/http would invent one where the agent sent none
	reverse := httputil.ReverseProxy{
		Rewrite:       p.rewrite,
		Transport:     x,
		FlushInterval: -1,
		BufferPool:    &p.buffers,
		ErrorLog:      quiet,
		ErrorHandler:  p.badGateway,
	}
	reverse.ServeHTTP(w, r)
}

func (p *Proxy) rewrite(r *httputil.ProxyRequest) {
	r.SetURL(p.config.Upstream)
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values // ReverseProxy removes these, but headers must pass verbatim (E4)
		}
	}
	if user := p.config.Upstream.User; user != nil {
		password, _ := user.Password()
		r.Out.SetBasicAuth(user.Username(), password)
	}
	maps.Copy(r.Out.Header, p.config.Header)
	if host := p.config.Header.Get("Host"); host != "" {
		r.Out.Host = host
	}
}

func (p *Proxy) badGateway(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		panic(http.ErrAbortHandler) // the client has gone, or we are closing
	}
	p.metrics.upstreamErrors.Inc()
	err = fmt.Errorf("no reply from %s: %w", p.config.Upstream.Host, err)
	p.report(err)
	// An upstream that was reached once and now refuses has failed. If it was never reached, the
	// cause may as well be the proxy's settings.
	if client.OwnTrouble(err) || errors.Is(err, errViaRefused) || !p.reached.Load() {
		p.noteTrouble(err)
		w.Header().Set(client.ProxyTroubleHeader, plain.Line(err.Error()))
	}
	http.Error(w, "fptload fake proxy: "+err.Error(), http.StatusBadGateway)
}

// buffers are a quarter the size of ReverseProxy's own, since every open stream holds one.
type buffers struct{ pool sync.Pool }

type buffer = [8 << 10]byte

func (b *buffers) Get() []byte {
	if kept, ok := b.pool.Get().(*buffer); ok {
		return kept[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(p []byte) { b.pool.Put((*buffer)(p)) }
