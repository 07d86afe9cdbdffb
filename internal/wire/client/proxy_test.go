package client

import (
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"fptload/internal/wire/contract"
)

// splice joins a client to a server on loopback, until one of them hangs up.
func splice(client net.Conn, server string) {
	defer client.Close()
	addr, err := netip.ParseAddrPort(server)
	if err != nil || !addr.Addr().IsLoopback() {
		return
	}
	onward, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(addr))
	if err != nil {
		return
	}
	go func() {
		defer onward.Close()
		_, _ = io.Copy(onward, client)
	}()
	_, _ = io.Copy(client, onward)
}

// tunnels is an HTTP proxy that wants the password "hush-hush".
func tunnels(w http.ResponseWriter, r *http.Request) {
	r.Header["Authorization"] = r.Header["Proxy-Authorization"]
	if _, password, _ := r.BasicAuth(); password != "hush-hush" {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		stream(w, r)
		return
	}
	client, _, _ := http.NewResponseController(w).Hijack()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	splice(client, r.Host)
}

// socksProxy serves SOCKS5 with no password, for IPv4 addresses.
func socksProxy(t *testing.T) *url.URL {
	ln, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ln.Close() })
	go func() {
		for {
			client, err := ln.Accept()
			if err != nil {
				return
			}
			var greeting [3]byte
			var request [10]byte
			_, _ = io.ReadFull(client, greeting[:])
			_, _ = client.Write([]byte{5, 0})
			_, _ = io.ReadFull(client, request[:])
			_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
			to := netip.AddrPortFrom(netip.AddrFrom4([4]byte(request[4:8])), binary.BigEndian.Uint16(request[8:]))
			go splice(client, to.String())
		}
	}()
	return &url.URL{Scheme: "socks5", Host: ln.Addr().String()}
}

func withPassword(base string) *url.URL {
	proxy, _ := url.Parse(base)
	proxy.User = url.UserPassword("me", "hush-hush")
	return proxy
}

func TestEveryKindOfProxy(t *testing.T) {
	agent, trusting := tlsServer(t, tls.NoClientCert, stream)
	plain, _ := counting(t, tunnels)
	secure, _ := tlsServer(t, tls.NoClientCert, tunnels)
	for _, proxy := range []*url.URL{withPassword(plain.URL), withPassword(secure.URL), socksProxy(t)} {
		for _, http2 := range []bool{false, true} {
			c := newClient(t, Config{
				URL:   strings.Replace(agent.URL, "127.0.0.1", "example.com", 1),
				Hosts: map[string][]netip.Addr{"example.com": addrs("127.0.0.1")},
				Proxy: proxy,
				TLS:   trusting,
				HTTP2: http2,
			})
			v := send(t, c)
			health := c.Health(t.Context())
			if !v.Good() || v.Address != agent.Listener.Addr().String() || health.HTTPStatus != http.StatusOK {
				t.Errorf("%s, HTTP/2 %v: %+v; %+v", proxy.Scheme, http2, v, health)
			}
		}
	}
	c := newClient(t, Config{URL: "http://127.0.0.1:1", Proxy: withPassword(secure.URL), TLS: trusting})
	if v, health := send(t, c), c.Health(t.Context()); !v.Good() || health.HTTPStatus != http.StatusOK {
		t.Errorf("an http agent: %+v; %+v", v, health)
	}
}

func TestAProxysFailureIsNotTheAgents(t *testing.T) {
	answering := func(status int) string {
		server, _ := counting(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		return server.URL
	}
	down, _ := counting(t, stream)
	down.Close()
	for _, c := range []struct {
		scheme, proxy string
		want          contract.Code
	}{
		{"http", down.URL, contract.GeneratorError},
		{"http", strings.Replace(down.URL, "http", "socks5", 1), contract.GeneratorError},
		{"http", answering(http.StatusProxyAuthRequired), contract.GeneratorError},
		{"https", answering(http.StatusProxyAuthRequired), contract.GeneratorError},
		{"https", answering(http.StatusBadGateway), contract.GeneratorError},
		{"http", answering(http.StatusServiceUnavailable), contract.UpstreamUnavailable},
	} {
		client := newClient(t, Config{URL: c.scheme + "://127.0.0.1:1", Proxy: withPassword(c.proxy)})
		v := send(t, client)
		health := client.Health(t.Context())
		ours := c.want == contract.GeneratorError
		healthIsOurs := health.Code == contract.GeneratorError
		if v.Code != c.want || strings.Contains(v.Cause, "proxy") != ours || healthIsOurs != ours {
			t.Errorf("%+v: %+v; %+v", c, v, health)
		}
	}
}
