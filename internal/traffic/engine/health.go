package engine

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// This file is the generator watching itself.

const (
	watchEvery = 250 * time.Millisecond
	// portsPerSecond is Linux's 28,000 ports for one destination, over the 60 s that a closed one waits.
	portsPerSecond = 450
)

// usage is what the process has spent. What a platform cannot tell stays zero.
type usage struct {
	at        time.Time
	cpu       float64 // seconds
	fileLimit int64
}

func currentUsage() usage {
	u, self := usage{at: time.Now()}, process.Process{Pid: int32(os.Getpid())}
	if times, err := self.Times(); err == nil {
		u.cpu = times.User + times.System
	}
	limits, _ := self.Rlimit()
	for _, limit := range limits {
		if limit.Resource == process.RLIMIT_NOFILE {
			u.fileLimit = int64(min(limit.Soft, 1<<31))
		}
	}
	return u
}

// watch counts the open streams, and looks at the abortOnFail thresholds.
func (e *Engine) watch(ctx context.Context, start time.Time) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	e.open.takeStreamTime() // of the turns before the load
	for ticks := 1; ; ticks++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		streamTime := e.open.takeStreamTime()
		e.With(func(r *record.Facts) {
			if !e.WarmingUp(now) {
				r.Timeline.At(now).StreamSeconds += streamTime.Seconds()
			}
		})
		if ticks%4 != 0 || e.config.JudgeGoal == nil {
			continue
		}
		if failing := e.Failing(now.Sub(start), e.config.JudgeGoal); failing != nil {
			detail := fmt.Sprintf("stopped after %v by abortOnFail on %q: %s",
				contract.Span(now.Sub(start)), failing.ID, failing.Detail)
			e.Abort(record.Check{ID: "aborted", Status: record.Fail, Detail: detail})
		}
	}
}

func (e *Engine) reportHealth(r *record.Facts) {
	now, g := currentUsage(), &r.Generator
	seconds := now.at.Sub(e.usage.at).Seconds()
	g.Cores = runtime.GOMAXPROCS(0)
	_, g.PeakOpen = e.open.counts()
	g.FileLimit = e.usage.fileLimit
	if seconds > 0 {
		g.CPU = min(max(now.cpu-e.usage.cpu, 0)/seconds/float64(g.Cores), 1)
	}
	if g.PausedTurns > 0 {
		r.Warn(fmt.Sprintf("the generator stood still for %v, and the %d turns open then look slower than they were",
			g.Pause, g.PausedTurns))
	}
	if g.Behind() {
		r.Warn(fmt.Sprintf("the generator fell behind: p99 start lag is %.0f ms; "+
			"ramp up, lower the load, or share it out with --shard", g.Lag.Percentile(99)))
	}
	const busy = 0.8 // past this share of the cores, goroutines start to wait for one
	if g.CPU > busy && seconds > 1 {
		r.Warn(fmt.Sprintf("the generator used %.0f%% of its %d cores, which can inflate timings; "+
			"share the load out with --shard", 100*g.CPU, g.Cores))
	}
	if g.FileLimit > 0 && g.PeakOpen > g.FileLimit*8/10 {
		r.Warn(fmt.Sprintf("%d open streams is near or past the limit of %d open files; raise it with ulimit -n",
			g.PeakOpen, g.FileLimit))
	}
	if rate := float64(g.Connections) / seconds; g.Connections > 20_000 && rate > portsPerSecond {
		r.Warn(fmt.Sprintf("%.0f new connections a second can use up this machine's ports; "+
			"reuse connections, or add --source-addr", rate))
	}
}

// Progress is a run so far.
type Progress struct {
	Open, Ended, Good, Bad, Dropped int64
	WarmingUp                       bool
	// TTFB and Wait are 95th percentiles in milliseconds, or 0 with no data.
	TTFB, Wait float64
}

// Progress may be called at any time before Finish.
func (e *Engine) Progress() (p Progress) {
	open, _ := e.open.counts()
	e.With(func(r *record.Facts) {
		p = Progress{
			Open: open, Ended: r.Turns.Started, Good: r.Turns.Good, Dropped: r.Turns.Dropped,
			Bad:       r.Turns.Started - r.Turns.Good - r.Turns.Outcomes[contract.Cancelled],
			WarmingUp: e.WarmingUp(time.Now()),
			TTFB:      r.Metrics[record.TTFB].Percentile(95), Wait: r.Metrics[record.Wait].Percentile(95),
		}
	})
	return p
}
