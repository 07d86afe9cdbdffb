package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

const (
	simulatedLimit = 10 * time.Second
	simulatedDelay = 12 * time.Second
)

// A defect gives the extra wait of a turn that has just arrived.
type defect func(a *simulatedAgent, t *turn) time.Duration

// simulatedAgent is a sender for a synctest bubble. It has three replicas and two addresses.
type simulatedAgent struct {
	defects []defect
	// spread is the sigma of the logarithm of its usual wait.
	usual  time.Duration
	spread float64

	mu           sync.Mutex
	random       *rand.Rand
	sent         int
	connections  int64
	idle         []int64
	lastEnd      time.Time
	open         int
	blockedUntil time.Time
	workers      []time.Time // when each is free
	length       time.Duration
}

var simulatedAddresses = []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2")}

func (a *simulatedAgent) send(_ context.Context, t *turn) bool {
	a.arrive(t)
	time.Sleep(t.wait)
	// A blocked agent also holds the turns that are in mid-answer.
	time.Sleep(t.took - t.wait)
	a.mu.Lock()
	blocked := time.Until(a.blockedUntil)
	a.mu.Unlock()
	time.Sleep(blocked)

	a.mu.Lock()
	defer a.mu.Unlock()
	t.took = time.Since(t.start())
	a.lastEnd = time.Now()
	a.open--
	if !t.late { // a timeout closes the connection
		a.idle = append(a.idle, t.ended.Connection)
	}
	return true
}

func (a *simulatedAgent) arrive(t *turn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sent++
	t.ended = &record.Turn{Verdict: &contract.Verdict{RunID: fmt.Sprint("run-", a.sent), Time: time.Now()}}
	t.maskedInput = t.input
	if last := len(a.idle) - 1; last >= 0 && !t.newConnection {
		t.ended.Connection = a.idle[last]
		a.idle = a.idle[:last]
	} else {
		a.connections++
		t.ended.Connection = a.connections
	}
	t.ended.Address = netip.AddrPortFrom(cmp.Or(t.address, simulatedAddresses[t.ended.Connection%2]), 80).String()
	t.header = map[string]string{
		"Server": "nginx", "X-Request-Id": t.ended.RunID,
		"X-Upstream": fmt.Sprint("pod-", a.random.IntN(3)), "X-Edge": fmt.Sprint("edge-", a.random.IntN(30)),
	}
	a.length = 2*time.Second + time.Duration(a.random.Int64N(int64(4*time.Second)))
	t.wait = time.Duration(float64(a.usual) * math.Exp(a.spread*a.random.NormFloat64()))
	t.wait += max(time.Until(a.blockedUntil), 0)
	for _, d := range a.defects {
		t.wait += d(a, t)
	}
	a.open++
	t.took = t.wait + a.length
	t.answered = true
	t.shape = onTime
	if t.wait > simulatedLimit {
		t.late = true
		t.shape = paced
		t.ended.Code = contract.TTFBTimeout
	}
}

func lateIf(has func(a *simulatedAgent, t *turn) bool) defect {
	return func(a *simulatedAgent, t *turn) time.Duration {
		return time.Duration(oneIf(has(a, t))) * simulatedDelay
	}
}

func noise(share float64) defect {
	return lateIf(func(a *simulatedAgent, _ *turn) bool { return a.random.Float64() < share })
}

func isReport(t *turn) bool { return strings.Contains(t.input, "report") }

func oneIn(n uint32, key int64) bool {
	hash := fnv.New32a()
	fmt.Fprint(hash, key, "salt")
	return hash.Sum32()>>8%n == 0
}

var (
	slowReport = lateIf(func(_ *simulatedAgent, t *turn) bool { return isReport(t) })
	slowFile   = lateIf(func(_ *simulatedAgent, t *turn) bool { return t.attachment })
	badPod     = lateIf(func(_ *simulatedAgent, t *turn) bool { return t.header["X-Upstream"] == "pod-1" })
	badEdge    = lateIf(func(_ *simulatedAgent, t *turn) bool { return t.header["X-Edge"] == "edge-7" })
	badAddress = lateIf(func(_ *simulatedAgent, t *turn) bool { return t.peer() == simulatedAddresses[1] })
	badSockets = lateIf(func(_ *simulatedAgent, t *turn) bool { return oneIn(4, t.ended.Connection) })
	frozenOf2  = lateIf(func(a *simulatedAgent, _ *turn) bool { return a.sent%2 == 0 })
	frozenOf3  = lateIf(func(a *simulatedAgent, _ *turn) bool { return a.sent%3 == 0 })
	deepThread = lateIf(func(_ *simulatedAgent, t *turn) bool { return t.number() >= 12 })
	coldStart  = lateIf(func(a *simulatedAgent, _ *turn) bool { return a.sent == 1 })
	afterQuiet = lateIf(func(a *simulatedAgent, _ *turn) bool {
		return a.sent > 1 && a.open == 0 && time.Since(a.lastEnd) > 20*time.Second
	})
)

func growingThread(_ *simulatedAgent, t *turn) time.Duration {
	return time.Duration(len(t.before)) * 2100 * time.Millisecond
}

func nearlyLateFile(a *simulatedAgent, t *turn) time.Duration { return slowFile(a, t) / 2 }

// blocksAfterFirstFrame leaves the report itself on time.
func blocksAfterFirstFrame(a *simulatedAgent, t *turn) time.Duration {
	if isReport(t) {
		a.blockedUntil = time.Now().Add(t.wait + simulatedDelay)
	}
	return 0
}

func blocksAtOnce(a *simulatedAgent, t *turn) time.Duration {
	return blocksAfterFirstFrame(a, t) + slowReport(a, t)
}

// pauses stops the whole agent for 12 s in every 50, whatever it is sent.
func pauses(_ *simulatedAgent, t *turn) time.Duration {
	const period = 50 * time.Second
	return max(simulatedDelay-time.Duration(t.start().Add(20*time.Second).UnixNano())%period, 0)
}

func fewWorkers(a *simulatedAgent, t *turn) time.Duration {
	if a.workers == nil {
		a.workers = make([]time.Time, 2)
	}
	slices.SortFunc(a.workers, time.Time.Compare)
	wait := max(a.workers[0].Sub(t.start()), 0)
	a.workers[0] = t.start().Add(wait + a.length)
	return wait
}

// simulatedTraffic has 100 different prompts, of which 3 ask for a report.
func simulatedTraffic() (all [][]string) {
	for i := range 97 {
		all = append(all, []string{fmt.Sprint("question ", i)})
	}
	return append(all, []string{"report 1"}, []string{"report 2"}, []string{"report 3"})
}

// newSimulation plays the quick probes. Call it in a synctest bubble.
func newSimulation(ctx context.Context, seed uint64, maxTurns int, defects ...defect) *search {
	agent := &simulatedAgent{defects: defects, usual: 20 * time.Millisecond, spread: 0.5}
	agent.random = rand.New(rand.NewPCG(seed, 1))
	given := setup{
		agent: agent, limit: simulatedLimit, input: DefaultInput, traffic: simulatedTraffic(),
		attachments: true, addresses: simulatedAddresses, idle: 25 * time.Second, left: maxTurns - len(variations),
		random: rand.New(rand.NewPCG(seed, 2)), announce: func(string) {},
	}
	began := time.Now()
	var probes []*turn
	for i := range variations {
		t := &turn{message: message{input: DefaultInput, newConnection: i == newConnection}, phase: probing}
		agent.send(ctx, t)
		probes = append(probes, t)
	}
	return newSearch(given, probes, began)
}
