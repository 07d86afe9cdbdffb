package script

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/clock"
	"fptload/internal/base/input/js"
	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
)

// Host is what the command line gives a script.
type Host struct {
	// Client is the agent of `new Agent()`, and Builtin says that it is our own fake.
	Client  *client.Client
	Builtin bool
	Prompts *prompts.Set
}

// Session is a script at work, from its setup to its teardown. Between those it may
// play on several engines, one after another, each of which has had Declare.
type Session struct {
	script   *Script
	host     Host
	web      *http.Transport
	began    time.Time
	declared []*client.Client
	data     []byte // the JSON of setup's result
	checks   checkCounts

	made      atomic.Int64 // users made
	active    atomic.Int64 // iterations running
	completed atomic.Int64 // iterations that ran to their end
	cut       atomic.Int64 // iterations that the end of the run interrupted
	prompted  atomic.Bool

	mu          sync.Mutex
	clients     map[agentKey]*client.Client
	headerOwner *url.URL // the server that gets the headers of the flags
	reached     []string
	servers     []string          // those that got requests in an iteration
	nextRequest time.Time         // the earliest that the option rps allows
	thrown      map[string]string // the first message, by place
}

// Start sends nothing. Its error is about an agent that the init code names.
func (s *Script) Start(host Host) (_ *Session, err error) {
	config := host.Client.Config()
	config.Masker.Add(s.secrets()...)
	changed := s.web.apply(&config)
	if changed {
		host.Client, err = client.New(config)
		if err != nil {
			return nil, err
		}
	}
	session := &Session{
		script:  s,
		host:    host,
		web:     newTransport(config),
		began:   time.Now(),
		clients: map[agentKey]*client.Client{},
		thrown:  map[string]string{},
	}
	if changed {
		session.clients[agentKey{}] = host.Client // so that Close closes it
	}
	if err := session.findHeaderOwner(); err != nil {
		return nil, err
	}
	agents := s.agents
	if len(agents) == 0 {
		agents = []client.Config{{}}
	}
	for _, own := range agents {
		agent, err := session.client(own)
		if err != nil {
			return nil, err
		}
		sameTarget := func(other *client.Client) bool { return other.Target() == agent.Target() }
		if !slices.ContainsFunc(session.declared, sameTarget) {
			session.declared = append(session.declared, agent)
		}
	}
	return session, nil
}

// Masker knows the secrets of the flags, and those that the script has sent.
func (s *Session) Masker() *secret.Masker { return s.host.Client.Config().Masker }

// Close closes the idle connections.
func (s *Session) Close() {
	s.web.CloseIdleConnections()
	for _, c := range s.clients {
		c.Close()
	}
}

// Setup runs setup(), if there is one. A failure is also printed, and put among e's checks.
func (s *Session) Setup(ctx context.Context, e *engine.Engine) error {
	data, err := s.lifecycle(ctx, e, "setup", s.script.setupTimeout, nil)
	s.data = []byte(data)
	return err
}

// afterInterrupt is the time that teardown and handleSummary get after Ctrl-C.
const afterInterrupt = 3 * time.Second

// withGrace gives a context that ends afterInterrupt later than parent.
func withGrace(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		clock.Sleep(ctx.Done(), afterInterrupt)
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

// Teardown runs teardown(), if there is one. After Ctrl-C it still runs, for a short time.
func (s *Session) Teardown(ctx context.Context, e *engine.Engine) error {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	_, err := s.lifecycle(ctx, e, "teardown", s.script.teardownTimeout, s.data)
	return err
}

// lifecycle calls an export on a user of its own, and gives its result as JSON.
// With a nil e the run is over: requests still work, as for a webhook, but nothing is kept of them.
func (s *Session) lifecycle(
	ctx context.Context, e *engine.Engine, name string, limit time.Duration, argument []byte,
) (data string, err error) {
	if !s.script.has(name) || slices.Contains(s.script.skipped, name) {
		return "", nil
	}
	u := newUser(s.script, s, 0)
	defer u.closeConnections()
	err = u.init(ctx)
	if err == nil {
		u.engine = e
		if e == nil {
			u.afterRun = true
			u.engine = engine.New(engine.Config{Client: s.host.Client})
			_ = s.script.Declare(u.engine.Collector) // Load has made the same call without error
		}
		u.tags = withTag(s.script.tags, "group", groupSeparator+name)
		run := func(f func()) error { return u.callWithin(ctx, name+"()", limit, f) }
		data, err = u.invoke(name, name != "teardown", run, func() goja.Value {
			value, _ := js.Parse(u.rt, argument)
			return value
		})
	}
	if e != nil {
		s.abortOnError(e, name, err)
	}
	return data, err
}

// abortOnError ends the run if err is an error in the script. It is for code outside any iteration.
func (s *Session) abortOnError(e *engine.Engine, id string, err error) {
	if known, ok := errors.AsType[*scriptError](err); ok {
		s.script.print("error   " + plain.Text(known.Error()))
		e.Abort(record.Check{ID: id, Detail: known.brief()})
	}
}
