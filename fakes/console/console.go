// Package console is a fake Console: it stands between browsers and an agent,
// and keeps the turn lifecycle of docs/reference/lifecycle.md. One code path runs on
// SQLite and an embedded Redis, or on PostgreSQL and Redis shared by several
// instances.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"fptload/fakes/console/internal/api"
	"fptload/fakes/console/internal/buffer"
	"fptload/fakes/console/internal/bugs"
	"fptload/fakes/console/internal/driver"
	"fptload/fakes/console/internal/metrics"
	"fptload/fakes/console/internal/org"
	"fptload/fakes/console/internal/reader"
	"fptload/fakes/console/internal/reaper"
	"fptload/fakes/console/internal/store"
	"fptload/internal/wire/client"
)

// lastEvents is how long a shutdown waits for readers to send their turns' final events.
const lastEvents = 200 * time.Millisecond

// quietRedis silences go-redis's global logger, which would print a line for every failed dial.
var quietRedis = sync.OnceFunc(logging.Disable)

// Console is one instance.
type Console struct {
	routes   http.Handler
	runner   *driver.Runner
	shutdown sync.Once
	closers  []func() error // in the order of opening
}

// New connects, migrates and starts the reaper. It sends the agent nothing.
func New(ctx context.Context, config Config) (*Console, error) {
	c := new(Console)
	if err := c.open(ctx, config); err != nil {
		if errors.Is(err, store.ErrUnusable) || errors.Is(err, buffer.ErrAddress) {
			err = fmt.Errorf("%w: %w", ErrConfig, err)
		}
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.routes.ServeHTTP(w, r) }

// Shutdown refuses new turns and lets the running ones finish. When ctx ends it
// ends them as timed out, with their text. Then it hangs up on its readers and
// disconnects. Keep serving requests until it returns.
func (c *Console) Shutdown(ctx context.Context) (err error) {
	c.shutdown.Do(func() {
		c.runner.Drain(ctx)
		time.Sleep(lastEvents)
		err = c.close()
	})
	return err
}

func (c *Console) close() (err error) {
	for _, closer := range slices.Backward(c.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (c *Console) onClose(f func()) {
	c.closers = append(c.closers, func() error {
		f()
		return nil
	})
}

func (c *Console) open(ctx context.Context, config Config) error {
	agent, err := client.New(config.Agent)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	c.onClose(agent.Close)
	ceiling := agent.Config().Limits.Turn
	settings, settingsErr := org.Load(config.Settings)
	bug, bugErr := bugs.Find(config.Bug)
	if err := cmp.Or(config.complete(ceiling), settingsErr, bugErr); err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	buffers, err := c.openBuffer(ctx, config)
	if err != nil {
		return err
	}
	db, err := c.openDB(ctx, config)
	if err != nil {
		return err
	}

	counts := metrics.New()
	parts := &bugs.Parts{
		Ledger: counts.Count(db),
		Send:   agent.Send,
		Routes: func(next http.Handler) http.Handler { return next },
		DB:     db,
		Window: config.ReaderWindow,
	}
	bug.Plant(parts)

	turnReaper := &reaper.Reaper{
		Ledger:   parts.Ledger,
		Buffer:   buffers,
		Log:      config.Log,
		Interval: config.ReaperInterval,
		Age:      ceiling + config.ReaperGrace,
	}
	stopReaper, err := turnReaper.Start(ctx, db.Queue)
	if err != nil {
		return err
	}
	c.onClose(stopReaper)

	closing, hangUp := context.WithCancel(context.Background())
	c.onClose(hangUp)
	c.runner = driver.New(driver.Config{
		DB:      db,
		Ledger:  parts.Ledger,
		Buffer:  buffers,
		Client:  agent,
		Send:    parts.Send,
		Org:     settings,
		Metrics: counts,
		Log:     config.Log,
		Window:  config.ReaderWindow,
	})
	routes := &api.API{
		Runner: c.runner,
		Reader: &reader.Reader{
			Ledger:  parts.Ledger,
			Buffer:  buffers,
			Window:  config.ReaderWindow,
			Literal: config.LiteralReplay,
		},
		Closing:        closing,
		CallbackSecret: config.CallbackSecret,
		Reaper:         config.ReaperGrace + config.ReaperInterval + reaper.Poll(config.ReaperInterval),
	}
	c.routes = parts.Routes(routes.Handler())
	return nil
}

func (c *Console) openDB(ctx context.Context, config Config) (*store.DB, error) {
	if config.DB == "" {
		// A file, because a database in memory vanishes with its connection.
		dir, err := os.MkdirTemp("", "fptload-console-")
		if err != nil {
			return nil, err
		}
		c.closers = append(c.closers, func() error { return os.RemoveAll(dir) })
		config.DB = filepath.Join(dir, "console.db")
	}
	db, err := store.Open(ctx, config.DB, config.StoreTimeout)
	if err == nil {
		c.closers = append(c.closers, db.Close)
	}
	return db, err
}

func (c *Console) openBuffer(ctx context.Context, config Config) (*buffer.Buffer, error) {
	quietRedis()
	if config.Redis == "" {
		url, stop, err := buffer.Embed()
		if err != nil {
			return nil, err
		}
		c.onClose(stop)
		config.Redis = url
	}
	buffers, err := buffer.Open(ctx, buffer.Config{
		URL:     config.Redis,
		Entries: config.BufferSize,
		TTL:     config.BufferTTL,
		Timeout: config.StoreTimeout,
	})
	if err == nil {
		c.closers = append(c.closers, buffers.Close)
	}
	return buffers, err
}
