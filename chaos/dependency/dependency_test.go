package dependency

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"fptload/internal/testkit/servers"
)

func TestOnlyTheHostOfAnAddressIsReplaced(t *testing.T) {
	for value, want := range map[string]string{
		"redis://:p@ss@cache/2":                "redis://:p@ss@|cache:6379|/2",
		"postgresql+asyncpg://u:p@db/shop?x=1": "postgresql+asyncpg://u:p@|db:5432|/shop?x=1",
		"jdbc:mysql://db:3307/shop":            "jdbc:mysql://|db:3307|/shop",
		"HTTPS://api.example.com/v2":           "http://|api.example.com:443|/v2",
		" [::1]:50051 ":                        "|[::1]:50051|",
		"cache":                                "no port",
		"sqlite:///shop.db":                    "neither",
		"a:1,b:2":                              "neither",
		"host=db password=secret":              "neither",
		"mongodb+srv://u:secret@cluster":       "DNS",
	} {
		a, err := ParseAddress(value)
		got := a.before + "|" + a.HostPort + "|" + a.after
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}

func start(t *testing.T, value string, writes ...string) *Proxy {
	t.Helper()
	address, err := ParseAddress(value)
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Name: "S", Address: address}
	for _, text := range writes {
		write, _ := ParseWrite(text)
		config.Writes = append(config.Writes, write)
	}
	p, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func TestRoutesAndWritesAreKnown(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if string(body) == "refuse" {
			w.WriteHeader(http.StatusConflict)
		}
		fmt.Fprint(w, r.URL, " ", string(body))
	}))
	defer service.Close()
	p := start(t, service.URL+"/hook/s3cret", "/pay", "carts/:id:ref")
	for _, c := range []struct{ method, path, body, want string }{
		{"GET", "/v1/users/42/fptqbcdfghjklm?q=a;b", "", "S /v1/users/:id/:id false false"},
		{"POST", "/pay", "{}", "S /pay true false"},
		{"GET", "/pay", "", "S /pay false false"},
		{"POST", "/pay", "refuse", "S /pay false false"},
		{"POST", "/prepay", "{}", "S /prepay false false"},
		{"PUT", "/carts/7", `{"cart":{"ref":12}}`, "S /carts/:id true true"},
	} {
		began := time.Now()
		request, _ := http.NewRequestWithContext(t.Context(), c.method, p.Value()+c.path, strings.NewReader(c.body))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		echo, _ := io.ReadAll(response.Body)
		response.Body.Close()
		use := Uses([]*Proxy{p}, began)[0]
		got := fmt.Sprint(use.Step, " ", use.Write, use.Key != "")
		if got != c.want || string(echo) != "/hook/s3cret"+c.path+" "+c.body {
			t.Errorf("%s %s: got %s, want %s; the service saw %s", c.method, c.path, got, c.want, echo)
		}
	}
}

// A counter is a service that counts, and a client of it that keeps its connection and never retries.
type counter struct {
	value, step string
	connect     func(t *testing.T, value string) (next func(context.Context) (int64, error))
}

func webCounter(t *testing.T) counter {
	var n atomic.Int64
	service := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, n.Add(1)) }),
	)
	t.Cleanup(service.Close)
	return counter{service.URL, "S /next", func(t *testing.T, value string) func(context.Context) (int64, error) {
		transport := new(http.Transport)
		t.Cleanup(transport.CloseIdleConnections)
		return func(ctx context.Context) (n int64, err error) {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, value+"/next", strings.NewReader("{}"))
			response, err := transport.RoundTrip(request)
			if err != nil {
				return 0, err
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return strconv.ParseInt(string(body), 10, 64)
		}
	}}
}

func redisCounter(t *testing.T) counter {
	return counter{servers.Redis(t).URL, "S", func(t *testing.T, value string) func(context.Context) (int64, error) {
		options, _ := redis.ParseURL(value)
		options.MaxRetries = -1
		options.ContextTimeoutEnabled = true
		client := redis.NewClient(options)
		t.Cleanup(func() { client.Close() })
		return func(ctx context.Context) (int64, error) { return client.Incr(ctx, "n").Result() }
	}}
}

func postgresCounter(t *testing.T) counter {
	return counter{servers.Postgres(t).URL, "S", func(t *testing.T, value string) func(context.Context) (int64, error) {
		conn, err := pgx.Connect(t.Context(), value)
		if err == nil {
			_, err = conn.Exec(t.Context(), "create sequence if not exists n")
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.PgConn().Conn().Close() })
		return func(ctx context.Context) (n int64, err error) {
			err = conn.QueryRow(ctx, "select nextval('n')").Scan(&n)
			return n, err
		}
	}}
}

func TestEachFaultOnRealServices(t *testing.T) {
	carriedOut := map[string]int64{Slow: 1, LostReply: 1}
	for name, newCounter := range map[string]func(*testing.T) counter{
		"HTTP": webCounter, "Redis": redisCounter, "PostgreSQL": postgresCounter,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCounter(t)
			p := start(t, c.value)
			for _, kind := range Kinds() {
				next := c.connect(t, p.Value())
				before, err := next(t.Context())
				if err != nil {
					t.Fatalf("before %s: %v", kind, err)
				}

				in, _ := p.Inject(Fault{Kind: kind, Delay: time.Hour, Step: c.step})
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				if _, err := next(ctx); err == nil || in.Hits() == 0 {
					t.Errorf("%s: %d hits, and %v", kind, in.Hits(), err)
				}
				cancel()
				// A driver may close in the background. What it has not given up on would be passed on.
				for _, open := range p.open() {
					open.Close()
				}
				time.Sleep(100 * time.Millisecond)
				if err := in.Heal(); err != nil {
					t.Fatal(err)
				}

				if after, err := c.connect(t, p.Value())(t.Context()); after != before+1+carriedOut[kind] {
					t.Errorf("%s: the count went from %d to %d; %v", kind, before, after, err)
				}
			}
		})
	}
}

func TestWhatIsHeldIsPassedOnAtTheHealing(t *testing.T) {
	c := webCounter(t)
	for value, step := range map[string]string{c.value: c.step, strings.TrimPrefix(c.value, "http://"): "S"} {
		p := start(t, value)
		in, _ := p.Inject(Fault{Kind: Hang, Step: step})
		go func() {
			for in.Hits() == 0 {
				time.Sleep(time.Millisecond)
			}
			_ = in.Heal()
		}()
		if _, err := c.connect(t, "http://"+strings.TrimPrefix(p.Value(), "http://"))(t.Context()); err != nil {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func TestAPoolHasOneConnectionForEachTurnThatIsServed(t *testing.T) {
	store := &Proxy{Config: Config{Name: "STORE_URL"}}
	shared := &Proxy{Config: Config{Name: "CACHE_URL"}}
	period := Period{peaks: []peak{{shared, 1}, {store, 10}}}
	for served, want := range map[int]string{10: "STORE_URL", 11: "STORE_URL", 40: "", 5: "", 0: ""} {
		if name, _ := period.Pool(served); name != want {
			t.Errorf("with %d turns served at once: %q, want %q", served, name, want)
		}
	}
}
