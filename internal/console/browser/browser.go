// Package browser plays seeded browsers against a console, and records all that
// they ask and are told for package history to judge. An adapter gives it
// the console's routes.
package browser

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/base/secret"
	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/client"
)

// Config describes a run. Only Consoles and Duration must be set.
type Config struct {
	// Consoles are base URLs of instances that share their storage. Each request picks one.
	Consoles []string
	Header   http.Header
	TLS      *tls.Config
	// Adapter speaks the consoles' routes. Nil means the built-in one.
	Adapter *adapter.Adapter
	// Agent is the base URL of the fake agent behind them, if there is one.
	Agent       string
	AgentHeader http.Header
	// Masker knows more secrets to keep out of the history, such as the agent's. It may be nil.
	Masker *secret.Masker

	Seed     uint64
	Browsers int            // 0 means 16
	Duration time.Duration  // how long new turns are started
	Budget   *budget.Budget // nil means no limit
	Think    time.Duration  // between one browser's turns; at least 100 ms
	// Until, if set, keeps turns starting past Duration until it is closed.
	Until <-chan struct{}

	// Mix weighs the actions. Nil means every action that fits into Duration.
	Mix Mix
	// Behavior is asked of the fake agent in every turn, such as "stall=3s" for long ones.
	Behavior string
	// Hold is how long the "hold" action waits to answer. 0 means until every deadline has passed.
	Hold time.Duration

	// Deadlines are the console's clocks. Those left at zero are asked of the console.
	Deadlines history.Deadlines
	// Faults says that things will be broken on purpose during the run.
	Faults bool
	// Timeout bounds a request, and the silence of a stream. 0 means 10 s.
	Timeout time.Duration
	// Settle bounds the wait for turns to end after Duration, and again the final read-back. 0 means 30 s.
	Settle time.Duration

	// MaxLag is the longest that a browser may wait for what the console has been sent. 0 means the default.
	MaxLag time.Duration

	// OnProgress, if set, is called before the first turn with no operations, and then every few
	// seconds with those that have ended since. They hold no secret.
	OnProgress func(history.History)
	// OnOp, if set, is called with each operation as it ends, one at a time.
	OnOp func(history.Op)
}

// session is what the browsers of one run share.
type session struct {
	Config
	longTurn time.Duration // how long the agent thinks in the "long" action

	http    *http.Client
	began   time.Time
	stalls  atomic.Int32
	giveUps atomic.Int32
	refused atomic.Int64 // visits that could not start a turn
	reached atomic.Bool  // at least one visit started a turn
	served  sync.Map     // whether the console turned out to serve an optional read, by history.Kind

	logins                   [2]http.Header // of the owner and of the other user
	eventsRead, eventsMapped atomic.Int64
	mistake                  atomic.Pointer[string] // the first thing that the adapter could not map
	noPauseID                atomic.Bool            // an answer needed a pauseId, and had none
	answerSent               atomic.Bool

	held   atomic.Int64           // bytes; see maxHeld
	cut    atomic.Pointer[string] // why abort was called
	cancel context.CancelFunc

	mu      sync.Mutex
	ops     []history.Op
	visits  []*visit
	outages []history.Millis // when each console was last seen down
}

// Check says what is wrong with the configuration, before any traffic.
func (c Config) Check() error {
	switch {
	case len(c.Consoles) == 0:
		return errors.New("no console to visit")
	case c.Duration <= 0:
		return fmt.Errorf("the duration is %v; give a positive one, such as 10s", c.Duration)
	case c.Browsers < 0 || c.Browsers > MaxBrowsers:
		return fmt.Errorf("%d browsers; give 1 to %d", c.Browsers, MaxBrowsers)
	}
	bases := c.Consoles
	if c.Agent != "" {
		bases = append(slices.Clone(bases), c.Agent)
	}
	for _, base := range bases {
		if err := CheckBaseURL(base); err != nil {
			return err
		}
	}
	if err := c.Mix.check(); err != nil {
		return err
	}
	if c.Adapter != nil && len(c.Mix) > 0 && !c.Mix.Playable(c.Adapter) {
		return fmt.Errorf("%s leaves out an operation that each of these actions needs", c.Adapter.Name)
	}
	return nil
}

// CheckBaseURL refuses what is not the base URL of a console. It does not quote it, since it may hold a password.
func CheckBaseURL(base string) error {
	if validBaseURL(base) {
		return nil
	}
	return errors.New("a base URL looks like http://127.0.0.1:8080, with no user, password or query; " +
		"send credentials with -H, or from an adapter's login")
}

func validBaseURL(base string) bool {
	u, err := url.Parse(base)
	if err != nil {
		return false
	}
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	return isHTTP && u.Hostname() != "" && u.User == nil && u.RawQuery == ""
}

const (
	// MaxBrowsers is the most that a run may have.
	MaxBrowsers = 10_000
	maxRefusals = 20
)

// Run plays the browsers, then reads every turn back. Its only error is a bad
// configuration: whatever the console does goes into the history. When ctx
// ends it stops the turns that it started, and returns the history so far.
func Run(ctx context.Context, c Config) (history.History, error) {
	if err := c.Check(); err != nil {
		return history.History{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s, err := newSession(ctx, c, stop)
	if err != nil {
		return history.History{}, err
	}
	defer s.http.CloseIdleConnections()
	stopProgress := s.reportProgress()
	stopWatching := s.watchPauses()
	if len(s.Mix) > 0 {
		s.play(ctx)
	}
	s.readBack(ctx)
	stopProgress()

	h := history.History{Setup: s.setup(), Ops: s.ops}
	h.Setup.Pauses = stopWatching()
	slices.SortStableFunc(h.Ops, func(a, b history.Op) int { return cmp.Compare(a.Start, b.Start) })
	h.Mask(s.mask)
	return h, nil
}

// play runs the browsers until they are done, or the time to settle is up.
func (s *session) play(ctx context.Context) {
	playing, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for s.starting() && playing.Err() == nil {
			sleep(playing, max(s.timeLeft(), retryPause))
		}
		sleep(playing, s.Settle)
		cancel()
	}()
	var browsers sync.WaitGroup
	for id := range s.Browsers {
		browsers.Go(func() { s.browse(playing, id) })
	}
	browsers.Wait()
}

func (s *session) setup() history.Setup {
	setup := history.Setup{
		Began:     s.began.UTC(),
		Target:    strings.Join(s.Consoles, " "),
		Seed:      s.Seed,
		Actions:   s.Mix.actions(),
		Deadlines: s.Deadlines,
		Agent:     s.Agent != "",
		Faults:    s.Faults,
		Cut:       s.whyCut(),
		Adapter:   s.Adapter.Name,
		Mistake:   s.adapterMistake(),
		MaxLag:    history.MillisOf(s.MaxLag),
	}
	for _, key := range s.Adapter.LeftOut() {
		setup.Lacks = append(setup.Lacks, string(key))
	}
	if !s.hasOtherUser() {
		setup.Lacks = append(setup.Lacks, history.NoSecondUser)
	}
	if s.noPauseID.Load() && !s.answerSent.Load() {
		setup.Lacks = append(setup.Lacks, history.NoPauseID)
	}
	return setup
}

// idleConnection is shorter than the 2 s after which gunicorn closes one. A request that crossed
// the close would be lost, through no fault of the console's.
const idleConnection = time.Second

// newSession logs the users in, and asks the console for its clocks.
func newSession(ctx context.Context, c Config, cancel context.CancelFunc) (_ *session, err error) {
	c.Browsers = cmp.Or(c.Browsers, 16)
	c.Timeout = cmp.Or(c.Timeout, 10*time.Second)
	c.Settle = cmp.Or(c.Settle, 30*time.Second)
	if c.Adapter == nil {
		web := client.Config{URL: c.Consoles[0], TLS: c.TLS}
		c.Adapter, err = adapter.Load(context.WithoutCancel(ctx), adapter.Config{Web: web})
		if err != nil {
			return nil, err
		}
	}
	s := &session{Config: c, cancel: cancel, outages: make([]history.Millis, len(c.Consoles))}
	s.http = &http.Client{
		Transport: &http.Transport{
			TLSClientConfig:     c.TLS.Clone(),
			MaxIdleConnsPerHost: c.Browsers,
			IdleConnTimeout:     idleConnection,
			DisableCompression:  true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	s.learnSecrets()
	s.logIn(ctx)
	s.learnDeadlines(ctx)
	s.longTurn = cmp.Or(s.Deadlines.Window.Duration()*4/3, 5*time.Second)
	s.Hold = cmp.Or(s.Hold, s.Deadlines.All().Duration()+250*time.Millisecond)
	if len(s.Mix) == 0 {
		s.Mix = s.defaultMix()
	}
	s.Mix = s.Mix.playableWith(s.Adapter, s.hasOtherUser())
	s.began = time.Now()
	return s, nil
}

// browse is one browser: a new conversation and a turn in it, again and again.
func (s *session) browse(ctx context.Context, id int) {
	actions := s.Mix.weightedActions()
	random := rand.New(rand.NewPCG(s.Seed, uint64(id)))
	for round := 0; ctx.Err() == nil && (round == 0 || s.starting()) && !s.alwaysRefused(); round++ {
		// The first visits take the actions in order, so that a short run tries every action.
		nth := round*s.Browsers + id
		action := actions[nth%len(actions)]
		if round > 0 && nth >= len(s.Mix) {
			action = actions[random.IntN(len(actions))]
		}
		// Each visit has its own random source, so that timing in one does not change the next.
		v := &visit{session: s, browser: id, round: round, seed: random.Uint64()}
		if !s.takeTurn() {
			return
		}
		v.play(ctx, s.affordable(action, round))
		if v.turn == "" {
			s.refused.Add(1)
		} else {
			s.reached.Store(true)
		}
		s.finish(v)
		sleep(ctx, max(s.Think, retryPause)) // a console that refuses at once must not be hammered
	}
}

// takeTurn draws a turn for a visit from the budget, and reports whether there was one.
func (s *session) takeTurn() bool { return s.Budget == nil || s.Budget.TakeOne() == nil }

// finish keeps a visit for the read-back, or gives its turn back to the budget if it started none.
func (s *session) finish(v *visit) {
	if v.turn != "" || v.unsure {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.visits = append(s.visits, v)
	} else if s.Budget != nil {
		s.Budget.Refund()
	}
}

// alwaysRefused reports whether no turn could start in many tries, as with a wrong URL or credentials.
func (s *session) alwaysRefused() bool {
	return !s.Faults && !s.reached.Load() && s.refused.Load() >= maxRefusals
}

// timeLeft is the time for which new turns are still started.
func (s *session) timeLeft() time.Duration { return s.Duration - time.Since(s.began) }

// starting reports whether browsers should still start new turns.
func (s *session) starting() bool {
	if s.Until != nil {
		select {
		case <-s.Until:
		default:
			return true
		}
	}
	return s.timeLeft() > 0
}

func (s *session) now() history.Millis { return history.MillisOf(time.Since(s.began)) }

func (s *session) record(op *history.Op) {
	op.End = s.now()
	s.hold(sizeOf(op))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ops = append(s.ops, *op)
	if op.Outage(s.Deadlines) {
		s.outages[op.Console] = max(s.outages[op.Console], op.End)
	}
	if s.OnOp != nil {
		s.OnOp(*op)
	}
}

// overdue reports whether a turn, first read at since, should have ended before this read.
func (s *session) overdue(since history.Millis, read history.Op) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Deadlines.Overdue(since, s.outages[read.Console], read.Start)
}

// sleep reports whether it slept to the end.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
