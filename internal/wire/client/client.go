// Package client sends one turn as the Console does: one request, with no retry and no
// redirect (E3), within the contract's time limits.
//
// On HTTP/1.1 it owns its connections, because net/http holds back the bytes of an
// unfinished chunk, which gives false timeouts, and may resend on a reused connection.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"fptload/internal/base/secret"
	"fptload/internal/wire/contract"
)

// Client talks to one agent. It is safe for concurrent use.
type Client struct {
	config    Config
	base      *url.URL
	runs      *url.URL
	header    http.Header
	rules     contract.Rules
	dialer    *dialer
	idle      *pool
	shared    *sharedPool
	dials     dialQueue
	slowReads *slowReads
	transport *http.Transport // for /health
}

// New checks config. It sends nothing.
func New(config Config) (*Client, error) {
	base, err := ParseBase(config.URL)
	if err != nil {
		return nil, err
	}
	config.Limits = cmp.Or(config.Limits, contract.DefaultLimits())
	config.Profile = cmp.Or(config.Profile, contract.EOS)
	config.AgentID = cmp.Or(config.AgentID, DefaultAgentID)
	config.WorkspaceID = cmp.Or(config.WorkspaceID, DefaultWorkspaceID)
	config.Masker = cmp.Or(config.Masker, new(secret.Masker))
	c := &Client{
		config: config,
		base:   base,
		runs:   endpoint(base, "runs"),
		header: agreedHeader(base, config.Header),
		idle:   new(pool),
		shared: new(sharedPool),
		dialer: newDialer(config),

		dials:     make(dialQueue, mostDials),
		slowReads: new(slowReads),
	}
	config.Masker.Add(config.Secrets()...)
	c.rules = contract.Rules{
		Limits: config.Limits, Profile: config.Profile, BadAnswer: config.BadAnswer,
		Redact: config.Masker.Mask, RedactStart: config.Masker.MaskStart,
	}
	c.transport = c.healthTransport()
	return c, nil
}

// At is a client that posts its turns to runs, which is a URL on c's server that ends in /runs.
// It shares c's connections, so only c needs Close.
func (c *Client) At(runs *url.URL) *Client {
	base := *runs
	base.Path = strings.TrimSuffix(strings.TrimRight(runs.Path, "/"), "/runs")
	base.RawPath = strings.TrimSuffix(strings.TrimRight(runs.RawPath, "/"), "/runs")
	c.config.Masker.Learn(secret.InURL(runs)...)

	other := *c
	other.base = &base
	other.runs = runs
	return &other
}

// Config is the client's configuration, with its defaults filled in.
func (c *Client) Config() Config { return c.config }

// Target is the base URL without credentials or query, fit for any file or log.
func (c *Client) Target() string { return public(c.base) }

// Loopback reports whether the agent is on this machine, judging with no lookup.
func (c *Client) Loopback() bool {
	if given := c.dialer.resolver.given(c.base.Hostname()); len(given) > 0 {
		return !slices.ContainsFunc(given, func(addr netip.Addr) bool { return !addr.IsLoopback() })
	}
	addr, err := netip.ParseAddr(c.base.Hostname())
	return (err == nil && addr.IsLoopback()) || strings.EqualFold(c.base.Hostname(), "localhost")
}

// Redact hides every secret that Config.Masker knows in text that an agent sent back.
func (c *Client) Redact(text string) string { return c.rules.Redact(text) }

// Close closes the idle connections, and keeps none from then on.
func (c *Client) Close() {
	c.idle.close()
	c.CloseIdle()
}

// CloseIdle closes the idle connections.
func (c *Client) CloseIdle() {
	c.idle.closeIdle()
	c.shared.closeIdle()
	c.transport.CloseIdleConnections()
}

// NewRequest is a new run on a thread, with the configured ids.
func (c *Client) NewRequest(threadID, input string) contract.Request {
	return contract.Request{
		ProtocolVersion: contract.ProtocolVersion,
		RunID:           NewRunID(),
		ThreadID:        threadID,
		AgentID:         c.config.AgentID,
		WorkspaceID:     c.config.WorkspaceID,
		UserID:          c.config.UserID,
		Input:           input,
	}
}

// NewRunID is a ULID. Ids never follow a seed: an agent answers a repeated runId from its
// cache (Q5), so the run would measure that cache.
func NewRunID() string { return ulid.MustNew(ulid.Now(), rand.Reader).String() }

// NewThreadID is a 63-bit integer past 2^53 (Q2).
func NewThreadID() string {
	random := binary.BigEndian.Uint64(random8())
	return strconv.FormatUint(random>>2|1<<62, 10)
}

func random8() []byte {
	b := make([]byte, 8)
	_, _ = rand.Read(b) // it never fails
	return b
}

// Options are the settings of one turn. The callbacks run on the caller's
// goroutine, before the next read.
type Options struct {
	// OnBegin is called when the turn begins, which is after any wait for our own other dials.
	OnBegin func()
	// OnHead sees the response's status and headers. Returning false cancels the turn.
	OnHead func(status int, header http.Header) bool
	// OnBody sees the decoded bytes of each read before they are judged, and the body of a
	// refusal too. They are valid only during the call.
	OnBody func([]byte)
	// OnFrame sees every frame, dropped ones too. Returning false cancels the turn.
	OnFrame func(contract.Frame) bool
	// OnText sees the deltas of text, at less cost than OnFrame. They are valid only during the call.
	OnText    func(messageID string, delta []byte)
	OnComment func(at time.Duration)
	// OnGap sees each silence between reads, from the first frame on.
	OnGap func(time.Duration)
	// ReadSlowly allows reading the stream only every ReadInterval, once it has given its first text.
	// The call may then return that long after the turn has ended. See slow_read.go.
	ReadSlowly bool
	// CancelAfter closes the connection that long after the request's write (E6).
	CancelAfter time.Duration
	// Header replaces the client's headers name by name; no values removes one.
	Header http.Header
	// Body, if it is not nil, is sent in place of the request's JSON.
	Body []byte
	// NewConnection keeps the turn off the connections that are open already.
	NewConnection bool
	// Address, if it is valid, is the only IP address that the turn may go to. See Client.Addresses.
	Address netip.Addr
	// DropAnswer leaves Verdict.Answer empty, to save memory.
	DropAnswer bool
}

// Send plays one turn. Cancelling ctx closes the connection, and the outcome is then cancelled.
func (c *Client) Send(ctx context.Context, req contract.Request, opts Options) contract.Verdict {
	turn := c.Record(ctx, &req, opts, nil)
	turn.Discard()
	return turn.Verdict
}

// Validate plays the turn of an operator's check (H3), and reports whether a valid frame came.
func (c *Client) Validate(ctx context.Context) (contract.Verdict, bool) {
	valid := false
	req := c.NewRequest("validate-"+hex.EncodeToString(random8()), "Hello")
	verdict := c.Send(ctx, req, Options{OnFrame: func(f contract.Frame) bool {
		valid = !f.Dropped
		return !valid
	}})
	return verdict, valid && verdict.Outcome != contract.Failed
}
