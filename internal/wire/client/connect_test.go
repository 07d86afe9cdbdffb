package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/wire/contract"
)

// The resolver and the dialler are stand-ins, so nothing here reaches a network.
func TestStrictEgress(t *testing.T) {
	for _, c := range []struct{ url, resolves, dials string }{
		{"http://agent.test", "172.32.0.1", ""},
		{"https://u:p@agent.test", "172.32.0.1", ""},
		{"https://agent.test", "172.32.0.1 10.0.0.1", ""},
		{"https://agent.test", "::ffff:169.254.0.1", ""},
		{"https://[::1]", "172.32.0.1", ""},
		{"https://agent.test", "172.32.0.1", "172.32.0.1:443"},
	} {
		for _, http2 := range []bool{false, true} {
			var dialled []string
			agent := newClient(t, Config{
				URL:          c.url,
				StrictEgress: true,
				HTTP2:        http2,
				Resolve: func(context.Context, string) (addrs []netip.Addr, err error) {
					for addr := range strings.FieldsSeq(c.resolves) {
						addrs = append(addrs, netip.MustParseAddr(addr))
					}
					return addrs, nil
				},
				Dial: func(_ context.Context, addr string) (net.Conn, error) {
					dialled = append(dialled, addr)
					return nil, errors.New("stand-in")
				},
			})
			v := send(t, agent)
			h := agent.Health(t.Context())
			refused := v.Code == contract.EgressRefused && h.Code == v.Code
			if !refused || v.Has(contract.Egress) != (c.dials == "") {
				t.Errorf("%+v: %+v; %+v", c, v, h)
			}
			if strings.Join(slices.Compact(dialled), "") != c.dials {
				t.Errorf("%+v: dialled %v", c, dialled)
			}
		}
	}
}

func TestConnectFailures(t *testing.T) {
	failing := func(err error) func(context.Context, string) (net.Conn, error) {
		return func(context.Context, string) (net.Conn, error) { return nil, &net.OpError{Op: "dial", Err: err} }
	}
	for _, c := range []struct {
		dial  func(context.Context, string) (net.Conn, error)
		code  contract.Code
		cause string
	}{
		{failing(syscall.ECONNREFUSED), contract.EgressRefused, "refused"},
		{failing(&net.DNSError{Err: "no such host"}), contract.EgressRefused, "no such host"},
		{failing(os.NewSyscallError("socket", syscall.EMFILE)), contract.GeneratorError, "ulimit -n"},
		{failing(&net.DNSError{Err: "dial udp: socket: too many open files"}), contract.GeneratorError, "ulimit -n"},
		{failing(syscall.EADDRNOTAVAIL), contract.GeneratorError, "--source-addr"},
		{
			func(ctx context.Context, _ string) (net.Conn, error) {
				<-ctx.Done()
				return nil, ctx.Err()
			},
			contract.ConnectTimeout,
			"within 5s",
		},
		{
			func(context.Context, string) (net.Conn, error) {
				near, _ := net.Pipe()
				return near, nil
			},
			contract.ConnectTimeout,
			"within 5s",
		},
	} {
		for _, http2 := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				v := send(t, newClient(t, Config{URL: "https://127.0.0.1:1", Dial: c.dial, HTTP2: http2}))
				took := v.Timings.Total.Duration()
				if v.Code != c.code || !strings.Contains(v.Cause, c.cause) || took > 5*time.Second {
					t.Errorf("want %s: %+v", c.code, v)
				}
				time.Sleep(time.Minute) // for the transport to give its dial up
			})
		}
	}
}

func tlsServer(t *testing.T, auth tls.ClientAuthType, handler http.HandlerFunc) (*httptest.Server, *tls.Config) {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{ClientAuth: auth, NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(server.Certificate())
	return server, trusting
}

func TestTLS(t *testing.T) {
	server, trusting := tlsServer(t, tls.RequireAnyClientCert, stream)
	v := send(t, newClient(t, Config{URL: server.URL}))
	if v.Code != contract.EgressRefused || !strings.Contains(v.Cause, "--cacert") {
		t.Errorf("unknown CA: %+v", v)
	}
	v = send(t, newClient(t, Config{URL: server.URL, TLS: trusting}))
	if v.Code != contract.EgressRefused || !strings.Contains(v.Cause, "--cert") {
		t.Errorf("no client certificate: %+v", v)
	}
	trusting.Certificates = server.TLS.Certificates
	c := newClient(t, Config{URL: server.URL, TLS: trusting})
	first := send(t, c)
	second := send(t, c)
	if !first.Good() || !first.Has(contract.Egress) || !second.Good() || second.Timings.Connect != 0 {
		t.Errorf("%+v\n%+v", first, second)
	}
}

// TestEveryTransport holds our own connections, HTTP/2 and a proxy to the same rules.
func TestEveryTransport(t *testing.T) {
	var requests atomic.Int64
	handler := func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		switch r.Header.Get("X-Do") {
		case "redirect":
			w.Header().Set("Location", "http://[bad")
			w.WriteHeader(http.StatusTemporaryRedirect)
		case "drop":
			panic(http.ErrAbortHandler)
		case "cut":
			_, _ = io.WriteString(w, opening)
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		case "gzip":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = io.WriteString(w, member(opening+closing))
		case "forget":
			_, _ = io.WriteString(w, opening)
		default:
			_, _ = io.WriteString(w, strings.Replace(opening, "chào", r.Proto+" "+r.URL.Scheme, 1)+closing)
		}
	}
	secure, trusting := tlsServer(t, tls.NoClientCert, handler)
	plain, _ := counting(t, handler)
	proxy, _ := url.Parse(plain.URL) // a request through a proxy names its whole URL
	for answer, config := range map[string]Config{
		"HTTP/1.1 ":     {URL: secure.URL, TLS: trusting},
		"HTTP/2.0 ":     {URL: secure.URL, TLS: trusting, HTTP2: true},
		"HTTP/1.1 http": {URL: "http://127.0.0.1:1", Proxy: proxy},
	} {
		c := newClient(t, config)
		for do, want := range map[string]string{
			"redirect": "UPSTREAM_REJECTED",
			"drop":     "STREAM_TRUNCATED",
			"cut":      "STREAM_TRUNCATED",
			"gzip":     "success",
			"forget":   "missing-terminal",
		} {
			if v := send(t, c); v.Answer != answer {
				t.Errorf("%s: %+v", answer, v)
			}
			requests.Store(0)
			// With this header net/http would resend on a reused connection.
			header := http.Header{"X-Do": {do}, "Idempotency-Key": {"1"}}
			v := c.Send(t.Context(), c.NewRequest("1", ""), Options{Header: header})
			if v.Reason() != want || requests.Load() != 1 {
				t.Errorf("%s, %s: %d requests, %+v", answer, do, requests.Load(), v)
			}
		}
	}
}

func TestSourceAddresses(t *testing.T) {
	ln, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0")
	if err != nil {
		t.Skip("this system has only one loopback address")
	}
	_ = ln.Close()
	seen := make(chan string, 2)
	server, _ := counting(t, func(_ http.ResponseWriter, r *http.Request) {
		seen <- strings.Split(r.RemoteAddr, ":")[0]
	})
	c := newClient(t, Config{
		URL:     server.URL,
		NoReuse: true,
		Sources: []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3")},
	})
	send(t, c)
	send(t, c)
	if got := <-seen + " " + <-seen; got != "127.0.0.3 127.0.0.2" {
		t.Error(got)
	}
}
