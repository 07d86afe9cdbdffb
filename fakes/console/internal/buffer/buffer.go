// Package buffer is the replay buffer of active turns: one bounded Redis
// Stream per turn (T8). It may lose anything at any time, since the database
// holds every block.
package buffer

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"fptload/fakes/console/internal/turn"
)

const (
	// linger is the longest that a finished buffer waits for this instance's readers.
	linger = time.Second
	// probeEvery is how often an unreachable Redis is pinged.
	probeEvery = 200 * time.Millisecond
)

var (
	// ErrUnavailable wraps every failure of Redis itself.
	ErrUnavailable = errors.New("the replay buffer (Redis) is unavailable")
	// ErrAddress means that the URL cannot be parsed. It does not quote the URL, which may hold a password.
	ErrAddress = errors.New("the Redis address is not of the form redis://[user:password@]host:port[/db]")
	// ErrGone means that the turn has no buffer: it ended, expired or was flushed.
	ErrGone = errors.New("the turn has no replay buffer")
)

// Config sizes the buffers.
type Config struct {
	URL     string
	Entries int
	TTL     time.Duration
	Timeout time.Duration
}

// Entry is one item of a buffer. One with no event data is a heartbeat, or the end.
type Entry struct {
	turn.Event
	ID    string    // Redis's own; it never leaves the console (T5)
	After int       // the number of the last block before this entry
	At    time.Time // when it was written
	Final bool
}

// Buffer is a connection to the buffers of all turns.
type Buffer struct {
	config  Config
	redis   *redis.Client
	health  atomic.Pointer[health]
	stop    context.CancelFunc
	signals *redis.PubSub
	workers sync.WaitGroup

	mu     sync.Mutex
	topics map[string]*topic
}

// health is what is known of Redis. Each loss and each recovery stores a new one.
type health struct {
	lost error // set while Redis is unreachable; calls then fail without waiting
}

// Open connects to Redis.
func Open(ctx context.Context, config Config) (*Buffer, error) {
	options, err := redis.ParseURL(config.URL)
	if err != nil {
		return nil, ErrAddress
	}
	options.ContextTimeoutEnabled = true
	options.DialTimeout = config.Timeout
	options.ReadTimeout = config.Timeout
	options.WriteTimeout = config.Timeout
	options.PoolSize = 64
	options.PoolTimeout = config.Timeout
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	b := &Buffer{config: config, redis: redis.NewClient(options), topics: map[string]*topic{}}
	b.health.Store(new(health))
	if err := b.subscribe(ctx); err != nil {
		return nil, errors.Join(err, b.redis.Close())
	}
	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	b.workers.Go(b.dispatch)
	b.workers.Go(func() { b.probe(ctx) })
	return b, nil
}

// Close disconnects.
func (b *Buffer) Close() error {
	b.stop()
	err := errors.Join(b.signals.Close(), b.redis.Close())
	b.workers.Wait()
	return err
}

// Size is the most entries that the buffer of a turn holds.
func (b *Buffer) Size() int { return b.config.Entries }

// Ping reports whether Redis answers.
func (b *Buffer) Ping(ctx context.Context) error {
	return b.call(ctx, func(ctx context.Context) error { return b.redis.Ping(ctx).Err() })
}

func (b *Buffer) call(ctx context.Context, f func(context.Context) error) error {
	before := b.health.Load()
	if before.lost != nil {
		return before.lost
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), b.config.Timeout)
	defer cancel()
	err := f(ctx)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, redis.Nil):
		return ErrGone
	}
	err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	// A call that began before Redis was lost and found again says nothing about it now.
	b.health.CompareAndSwap(before, &health{lost: err})
	return err
}

func (b *Buffer) probe(ctx context.Context) {
	tick := time.Tick(probeEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			if b.health.Load().lost != nil && b.redis.Ping(ctx).Err() == nil {
				b.health.Store(new(health))
			}
		}
	}
}

func key(id string) string { return "fptload:turn:" + id }

// Create makes the turn's buffer if it has none, and adds the entry.
func (b *Buffer) Create(ctx context.Context, id string, e Entry) error {
	return b.add(ctx, id, e, true, b.config.TTL)
}

// Append adds an entry and renews the TTL. If the buffer is missing it returns ErrGone,
// so that a driver that was declared dead cannot recreate it.
func (b *Buffer) Append(ctx context.Context, id string, e Entry) error {
	return b.add(ctx, id, e, false, b.config.TTL)
}

// Finish tells readers that the turn has ended, and deletes its buffer as soon
// as this instance's readers have left. Deleting it sooner would make even a fast
// reader miss the last deltas of every turn. If Redis is down, readers learn
// of the end from the database and the TTL removes the buffer.
func (b *Buffer) Finish(ctx context.Context, id string) {
	watch := b.Watch(id)
	defer watch.Close(ctx)
	b.mu.Lock()
	watch.topic.finished = true
	b.mu.Unlock()
	_ = b.add(ctx, id, Entry{Final: true}, false, linger)
}

func (b *Buffer) add(ctx context.Context, id string, e Entry, create bool, ttl time.Duration) error {
	values := []string{
		"seq", strconv.Itoa(e.Seq), "after", strconv.Itoa(e.After), "data", string(e.Data),
		"at", strconv.FormatInt(time.Now().UnixMilli(), 10), "final", strconv.FormatBool(e.Final),
	}
	channel := wakeChannel
	if e.Final {
		channel = endChannel
	}
	return b.call(ctx, func(ctx context.Context) error {
		pipe := b.redis.Pipeline()
		// Exact trimming, because miniredis has no other kind and both set-ups must agree.
		pipe.XAdd(ctx, &redis.XAddArgs{
			Stream:     key(id),
			NoMkStream: !create,
			MaxLen:     int64(b.config.Entries),
			Values:     values,
		})
		pipe.PExpire(ctx, key(id), ttl)
		pipe.Publish(ctx, channel, id)
		_, err := pipe.Exec(ctx)
		return err
	})
}

// Read returns the entries after the one with the given Redis id, or all of them for "".
func (b *Buffer) Read(ctx context.Context, id, after string) ([]Entry, error) {
	start := "-"
	if after != "" {
		start = "(" + after
	}
	return b.entries(ctx, func(ctx context.Context) *redis.XMessageSliceCmd {
		return b.redis.XRange(ctx, key(id), start, "+")
	})
}

// LastWrite returns the time of the newest entry, or zero if none can be read.
func (b *Buffer) LastWrite(ctx context.Context, id string) time.Time {
	last, err := b.entries(ctx, func(ctx context.Context) *redis.XMessageSliceCmd {
		return b.redis.XRevRangeN(ctx, key(id), "+", "-", 1)
	})
	if err != nil || len(last) == 0 {
		return time.Time{}
	}
	return last[0].At
}

func (b *Buffer) entries(ctx context.Context, query func(context.Context) *redis.XMessageSliceCmd) ([]Entry, error) {
	var all []Entry
	err := b.call(ctx, func(ctx context.Context) error {
		messages, err := query(ctx).Result()
		for _, m := range messages {
			all = append(all, decode(m))
		}
		return err
	})
	return all, err
}

func decode(m redis.XMessage) Entry {
	text := func(field string) string {
		s, _ := m.Values[field].(string)
		return s
	}
	number := func(field string) int64 {
		n, _ := strconv.ParseInt(text(field), 10, 64)
		return n
	}
	return Entry{
		Event: turn.Event{Seq: int(number("seq")), Data: []byte(text("data"))},
		ID:    m.ID,
		After: int(number("after")),
		At:    time.UnixMilli(number("at")),
		Final: text("final") == "true",
	}
}
