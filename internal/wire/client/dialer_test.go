package client

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/wire/contract"
)

func addrs(list string) (all []netip.Addr) {
	for text := range strings.FieldsSeq(list) {
		all = append(all, netip.MustParseAddr(text))
	}
	return all
}

// replicas stands in for the network: every address is a good agent, unless broken has an error for it.
// Nothing is really dialled.
type replicas struct {
	broken  map[string]error
	mu      sync.Mutex
	reached []string
}

func (r *replicas) client(t *testing.T, config Config) *Client {
	agent := piped(t, Config{}, write{0, head + "\r\n" + opening + closing}).config.Dial
	config.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
		switch err := r.broken[addr]; {
		case err == context.DeadlineExceeded: //nolint:errorlint // the table holds this very value
			<-ctx.Done()
			return nil, ctx.Err()
		case err != nil:
			return nil, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.reached = append(r.reached, addr)
		return agent(ctx, addr)
	}
	return newClient(t, config)
}

func TestConnectionsSpreadOverAddressesThatAreLookedUpNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lookups atomic.Int64
		var network replicas
		c := network.client(t, Config{
			URL: "http://đại-lý.test",
			Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
				if !strings.HasPrefix(host, "xn--") {
					t.Errorf("looked up %s", host)
				}
				time.Sleep(time.Second)
				if lookups.Add(1) > 1 {
					return addrs("127.0.0.3"), nil
				}
				return addrs("127.0.0.1 127.0.0.2"), nil
			},
		})
		if v := send(t, c); v.Timings.Connect.Duration() >= time.Second || v.Timings.Total.Duration() < time.Second {
			t.Errorf("the lookup belongs in the total alone: %+v", v.Timings)
		}
		send(t, c)
		time.Sleep(lookupEvery)
		send(t, c) // starts a lookup, and does not wait for it
		time.Sleep(2 * time.Second)
		send(t, c)
		want := []string{"127.0.0.1:80", "127.0.0.2:80", "127.0.0.1:80", "127.0.0.3:80"}
		if !slices.Equal(network.reached, want) || lookups.Load() != 2 {
			t.Errorf("%d lookups, and reached %v", lookups.Load(), network.reached)
		}
	})
}

func TestADeadAddressIsPassedOverUnlessTheTurnIsPinnedToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := replicas{broken: map[string]error{
			"[::1]:80":     context.DeadlineExceeded,
			"127.0.0.2:80": syscall.ECONNREFUSED,
		}}
		all := addrs("::1 127.0.0.2 127.0.0.3")
		c := network.client(t, Config{URL: "http://Agent.test", Hosts: map[string][]netip.Addr{"agent.test": all}})
		if v := send(t, c); !v.Good() || v.Timings.Connect.Duration() != otherFamilyWait {
			t.Errorf("%+v", v)
		}
		listed, err := c.Addresses(t.Context())
		pinned := c.Send(t.Context(), c.NewRequest("1", ""), Options{Address: all[1]})
		if err != nil || !slices.Equal(listed, all) || pinned.Code != contract.EgressRefused {
			t.Errorf("%v, %v, %+v", listed, err, pinned)
		}
	})
}

func TestMissingIPv6DoesNotExcuseAnAgentThatIsDown(t *testing.T) {
	network := replicas{broken: map[string]error{
		"[::1]:80":     syscall.EADDRNOTAVAIL,
		"127.0.0.1:80": syscall.ECONNREFUSED,
	}}
	hosts := map[string][]netip.Addr{"a.test": addrs("::1 127.0.0.1")}
	c := network.client(t, Config{URL: "http://a.test", Hosts: hosts})
	for range 2 {
		if v := send(t, c); v.Code != contract.EgressRefused {
			t.Errorf("%+v", v)
		}
	}
}

func TestExhaustedPortsOnWindows(t *testing.T) {
	for _, errno := range []syscall.Errno{10048, 10055} {
		network := replicas{broken: map[string]error{"127.0.0.1:80": errno}}
		if v := send(t, network.client(t, Config{URL: "http://127.0.0.1"})); v.Code != contract.GeneratorError {
			t.Errorf("%+v", v)
		}
	}
}

func TestAHostHeaderNamesTheCertificateOfAnAddress(t *testing.T) {
	server, trusting := tlsServer(t, tls.NoClientCert, stream)
	for host, valid := range map[string]bool{"example.com:8443": true, "other.test": false} {
		for _, http2 := range []bool{false, true} {
			c := newClient(t, Config{URL: server.URL, TLS: trusting, HTTP2: http2, Header: http.Header{"Host": {host}}})
			v := send(t, c)
			health := c.Health(t.Context())
			if v.Good() != valid || (health.HTTPStatus != 0) != valid {
				t.Errorf("%s: %+v; %+v", host, v, health)
			}
		}
	}
}

func TestEscapesInTheBasePathAreKept(t *testing.T) {
	paths := make(chan string, 2)
	server, _ := counting(t, func(_ http.ResponseWriter, r *http.Request) { paths <- r.RequestURI })
	c := newClient(t, Config{URL: server.URL + "/team%2Fbot/"})
	send(t, c)
	c.Health(t.Context())
	got := <-paths + " " + <-paths
	if got != "/team%2Fbot/runs /team%2Fbot/health" || c.Target() != server.URL+"/team%2Fbot" {
		t.Error(got, c.Target())
	}
}

func TestMaxIdle(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"":                   1500 * time.Millisecond,
		"timeout=soon":       1500 * time.Millisecond,
		"timeout=0":          0,
		"timeout=1":          500 * time.Millisecond,
		"max=100, Timeout=5": 4 * time.Second,
		"timeout=7200":       time.Minute,
	} {
		if got := maxIdle(http.Header{"Keep-Alive": {value}}); got != want {
			t.Errorf("%q: %v", value, got)
		}
	}
}

func TestAVerdictNamesItsConnectionWhichKeepAliveRetires(t *testing.T) {
	for keepAlive, reused := range map[string]bool{"timeout=60": true, "timeout=0": false} {
		server, _ := counting(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Keep-Alive", keepAlive)
			stream(w, r)
		})
		c := newClient(t, Config{URL: server.URL})
		first := send(t, c)
		second := send(t, c)
		if (first.Connection == second.Connection) != reused || second.Address != server.Listener.Addr().String() {
			t.Errorf("%s: %+v\n%+v", keepAlive, first, second)
		}
	}
}
