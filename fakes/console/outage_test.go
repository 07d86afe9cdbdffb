package console_test

import (
	"context"
	"errors"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"golang.org/x/sync/errgroup"

	"fptload/fakes/console"
	"fptload/internal/testkit/servers"
)

// link relays to a server. While it is cut it swallows bytes, as a silent partition does.
type link struct {
	cut   atomic.Bool
	close context.CancelFunc // ends its connections, and takes no more
}

func newLink(t *testing.T, to *servers.Server) (l *link, url string) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	open, closeAll := context.WithCancel(context.Background())
	context.AfterFunc(open, func() { ln.Close() })
	t.Cleanup(closeAll)
	l = &link{close: closeAll}
	go func() {
		for {
			near, err := ln.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to.Addr)
			if err != nil {
				near.Close()
				continue
			}
			context.AfterFunc(open, func() { near.Close() })
			go l.relay(near, far)
			go l.relay(far, near)
		}
	}()
	return l, strings.Replace(to.URL, to.Addr, ln.Addr().String(), 1)
}

func (l *link) relay(from io.Reader, to io.WriteCloser) {
	defer to.Close()
	for data := make([]byte, 32<<10); ; {
		n, err := from.Read(data)
		if err == nil && !l.cut.Load() {
			_, err = to.Write(data[:n])
		}
		if err != nil {
			return
		}
	}
}

func TestOutages(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T){}
	for _, name := range []string{"REDIS restart", "REDIS partition", "DATABASE restart", "DATABASE partition"} {
		tests[name] = func(t *testing.T) {
			postgres := servers.Postgres(t)
			redis := servers.Redis(t)
			dbLink, dbURL := newLink(t, postgres)
			redisLink, redisURL := newLink(t, redis)
			storage := func(*testing.T) (string, string) { return dbURL, redisURL }
			w := newWorld(t, storage, window(waitLimit), func(c *console.Config) {
				c.StoreTimeout = 3 * time.Second
			})
			fault := map[string]struct{ begin, heal func() }{
				"REDIS restart":    {redis.Stop, redis.Start},
				"DATABASE restart": {postgres.Stop, postgres.Start},
				"REDIS partition": {func() {
					redisLink.cut.Store(true)
				}, func() { redisLink.cut.Store(false) }},
				"DATABASE partition": {func() { dbLink.cut.Store(true) }, func() { dbLink.cut.Store(false) }},
			}[name]
			code := strings.Fields(name)[0] + "_UNAVAILABLE"

			idle := w.newConversation()
			stream, run := w.hello()
			run.say("m1", "before")
			stream.expectStored("block#1 before")

			fault.begin()
			run.say("m2", "during")
			w.do("POST "+idle+"/turns", `{"input":"hello"}`).is(503, code)
			w.do("GET /ready", "").is(503, code)
			fault.heal()

			eventually(t, "ready again", func() bool { return w.do("GET /ready", "").status == 200 })
			eventually(t, "the block is stored", func() bool {
				return strings.Contains(w.do("GET /turns/"+stream.turn, "").text(), "during")
			})
			run.send(success)
			w.await(stream.turn, "succeeded")
			w.follow(stream.turn, 1).expect("block#2 during", "status succeeded")
			w.start(idle, `{"input":"hello"}`)
		}
	}
	together(t, 4, tests)
}

// A call to a silent Redis outlasts the window here, and must not hold up the heartbeat in the database.
func TestSilentRedisIsNotADeadDriver(t *testing.T) {
	t.Parallel()
	link, redis := newLink(t, servers.Redis(t))
	storage := func(*testing.T) (string, string) { return filepath.Join(t.TempDir(), "console.db"), redis }
	w := newWorld(t, storage, window(4*time.Second))
	stream, _ := w.hello()
	link.cut.Store(true)
	db := w.db()
	cut := time.Now()
	eventually(t, "a third heartbeat", func() bool {
		stored, err := db.Turn(t.Context(), stream.turn)
		return err == nil && stored.AliveAt.Sub(cut) > 3*time.Second
	})
	link.close()
}

// The console takes Redis for lost after one error. So it cannot repeat the open text at once,
// and must do so with the first delta after Redis is back.
func TestADeltaThatRedisRefusedStillArrives(t *testing.T) {
	t.Parallel()
	redis := miniredis.RunT(t)
	var refused, probed atomic.Bool
	redis.Server().SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
		if refused.Load() && strings.EqualFold(command, "PING") {
			probed.Store(true)
		}
		if strings.Contains(strings.Join(args, " "), "two,") && refused.CompareAndSwap(false, true) {
			peer.WriteError("OOM command not allowed")
			return true
		}
		return false
	})
	storage := func(*testing.T) (string, string) {
		return filepath.Join(t.TempDir(), "console.db"), "redis://" + redis.Addr()
	}
	w := newWorld(t, storage)
	stream, run := w.hello()
	run.send(content("m", "one,"), content("m", "two,"))
	eventually(t, "the console probes the Redis that it lost", probed.Load)
	eventually(t, "ready again", func() bool { return w.do("GET /ready", "").status == 200 })
	run.send(content("m", "three"))
	stream.expectOpenText("one,two,three")
}

func TestInstancesMigrateTogether(t *testing.T) {
	t.Parallel()
	config := console.FastConfig("http://127.0.0.1:1") // never called
	config.DB = servers.Postgres(t).URL
	config.StoreTimeout = waitLimit
	var group errgroup.Group
	var started sync.WaitGroup
	started.Add(4)
	for range 4 {
		group.Go(func() error {
			started.Done()
			started.Wait()
			c, err := console.New(t.Context(), config)
			if err != nil {
				return err
			}
			return c.Shutdown(t.Context())
		})
	}
	check(t, group.Wait())
}

func TestBadConfigurationIsNamed(t *testing.T) {
	for want, edit := range map[string]func(*console.Config){
		"must outlive the ceiling":    func(c *console.Config) { c.GatewayKeyTTL = c.Agent.Limits.Turn },
		"--reader-window is -1s":      func(c *console.Config) { c.ReaderWindow = -time.Second },
		`did you mean "cursor-ahead"`: func(c *console.Config) { c.Bug = "cursor-ahed" },
		"postgres://user:password@": func(c *console.Config) {
			c.DB = "postgres://me:hunter2@127.0.0.1:port/db"
		},
		"the Redis address":    func(c *console.Config) { c.Redis = "rdis://:hunter2@127.0.0.1" },
		"a folder that exists": func(c *console.Config) { c.DB = t.TempDir() + "/no/such.db" },
		"settings.yaml:1":      settings(t, "agnets: []"),
	} {
		config := console.FastConfig("http://127.0.0.1:1") // never called
		edit(&config)
		_, err := console.New(t.Context(), config)
		if !errors.Is(err, console.ErrConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		} else if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}
