package console

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"fptload/fakes/console/internal/bugs"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// ErrConfig marks an error of New that is the caller's input, not an outage.
var ErrConfig = errors.New("the console cannot start")

// Config describes one instance. Only Agent.URL must be set; Defaults gives the rest.
type Config struct {
	// Agent says how to reach the agent. Its idle and turn limits are also the console's (T11).
	Agent client.Config
	// DB is a postgres:// URL or a SQLite file. Empty means a temporary SQLite file.
	DB string
	// Redis is a redis:// URL. Empty means an embedded one, which no other instance shares.
	Redis string
	// Settings is the path of a settings file.
	Settings       string
	CallbackSecret string

	ReaderWindow   time.Duration
	ReaperInterval time.Duration
	ReaperGrace    time.Duration
	BufferSize     int
	BufferTTL      time.Duration
	GatewayKeyTTL  time.Duration
	// StoreTimeout bounds each call to the database or to Redis.
	StoreTimeout time.Duration

	LiteralReplay bool
	// Bug is the name of a deliberate bug to enable; see Bugs.
	Bug string
	// Log gets warnings. Nil discards them.
	Log *slog.Logger
}

// Defaults returns the values that are used for fields left at zero.
func Defaults() Config {
	return Config{
		ReaderWindow:   15 * time.Second,
		ReaperInterval: 10 * time.Second,
		ReaperGrace:    10 * time.Second,
		BufferSize:     1000,
		BufferTTL:      10 * time.Minute,
		GatewayKeyTTL:  time.Hour,
		StoreTimeout:   5 * time.Second,
	}
}

// FastConfig returns a configuration whose timeouts all expire within eight
// seconds, so that a short run can test them.
func FastConfig(agentURL string) Config {
	limits := contract.DefaultLimits()
	limits.Idle = 5 * time.Second
	limits.Turn = 6 * time.Second
	return Config{
		Agent:          client.Config{URL: agentURL, Limits: limits},
		ReaderWindow:   3 * time.Second,
		ReaperInterval: 500 * time.Millisecond,
		ReaperGrace:    500 * time.Millisecond,
	}
}

// complete fills in the defaults and validates the result. ceiling is the turn timeout.
func (c *Config) complete(ceiling time.Duration) error {
	const shortest = 10 * time.Millisecond
	d := Defaults()
	for _, clock := range []struct {
		flag     string
		value    *time.Duration
		fallback time.Duration
	}{
		{"--reader-window", &c.ReaderWindow, d.ReaderWindow},
		{"--reaper-interval", &c.ReaperInterval, d.ReaperInterval},
		{"--reaper-grace", &c.ReaperGrace, d.ReaperGrace},
		{"--buffer-ttl", &c.BufferTTL, d.BufferTTL},
		{"--gateway-key-ttl", &c.GatewayKeyTTL, d.GatewayKeyTTL},
		{"--store-timeout", &c.StoreTimeout, d.StoreTimeout},
	} {
		*clock.value = cmp.Or(*clock.value, clock.fallback)
		if *clock.value < shortest {
			return fmt.Errorf("%s is %v; give at least %v", clock.flag, *clock.value, shortest)
		}
	}
	c.BufferSize = cmp.Or(c.BufferSize, d.BufferSize)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	if c.BufferSize < 1 {
		return fmt.Errorf("--buffer-size is %d; give at least 1", c.BufferSize)
	}
	if c.GatewayKeyTTL <= ceiling { // T11: a key must not expire during a turn.
		return fmt.Errorf("the gateway key (%v) must outlive the ceiling (%v); "+
			"raise --gateway-key-ttl or lower --turn-timeout", c.GatewayKeyTTL, ceiling)
	}
	return nil
}

// Bug is a mistake that Config.Bug can plant.
type Bug struct {
	Name, Mistake string
	// CaughtBy is the id of the check of fptload verify that fails on it.
	CaughtBy string
}

// Bugs lists the bugs that Config.Bug accepts.
func Bugs() []Bug {
	list := make([]Bug, len(bugs.All))
	for i, b := range bugs.All {
		list[i] = Bug{b.Name, b.Mistake, b.CaughtBy}
	}
	return list
}
