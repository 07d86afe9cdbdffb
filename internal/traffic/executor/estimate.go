package executor

import (
	"math"
	"time"
)

// mostEstimated bounds the arrivals that an estimate counts one by one.
const mostEstimated = 20_000_000

// Estimate is what a load is expected to do, over all shards.
type Estimate struct {
	Iterations int64
	// Duration is the time in which iterations start.
	Duration time.Duration
	// These say which figure depends on how long an iteration takes.
	IterationsGuessed, DurationGuessed bool
}

// Estimate implements Executor.
func (o Open) Estimate(time.Duration) Estimate {
	var e Estimate
	for ; e.Iterations < mostEstimated; e.Iterations++ {
		at, ok := o.arrival(e.Iterations)
		if !ok {
			break
		}
		e.Duration = at
	}
	if e.Iterations == mostEstimated && e.Duration > 0 { // go on at the rate so far
		total := mostEstimated * o.Duration.Seconds() / e.Duration.Seconds()
		if o.Iterations > 0 {
			total = min(total, float64(o.Iterations))
		}
		e.Iterations = int64(total)
		e.Duration = time.Duration(float64(e.Duration) * total / mostEstimated)
	}
	if o.Duration < Forever && (o.Iterations == 0 || e.Iterations < o.Iterations) {
		e.Duration = o.Duration
	}
	return e
}

// Estimate implements Executor.
func (c Closed) Estimate(each time.Duration) Estimate {
	users := float64(max(c.ready(), 1))
	planned := float64(c.Iterations)
	if c.Iterations == 0 {
		planned = float64(c.PerUser) * users
	}
	// A user who starts an iteration before the end finishes it, so each fits at least one.
	fit := max(c.Users.area()/each.Seconds(), users)
	if planned == 0 || fit < planned {
		return Estimate{Iterations: int64(math.Ceil(fit)), Duration: c.duration(), IterationsGuessed: true}
	}
	rounds := math.Ceil(planned / users)
	length := time.Duration(min(rounds*float64(each), float64(c.duration())))
	return Estimate{Iterations: int64(planned), Duration: length, DurationGuessed: true}
}

// area is the sum of the curve's level over its seconds.
func (c Curve) area() (sum float64) {
	level := c.Start
	for _, s := range c.Stages {
		sum += (level + s.Target) / 2 * s.Duration.Seconds()
		level = s.Target
	}
	return sum
}
