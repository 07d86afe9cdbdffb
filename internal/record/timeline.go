package record

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"

	"fptload/internal/base/stats"
	"fptload/internal/wire/contract"
)

// MaxPoints bounds a timeline whatever the run's length: past it, the step doubles.
const MaxPoints = 240

// Timeline is a run over time. Its step is a power of two and its points start on
// multiples of that in Unix time, so any two timelines merge with no loss.
type Timeline struct {
	// Step is in seconds.
	Step   int64    `json:"step_s"`
	Points []*Point `json:"points"`
}

// Point is one step. A turn counts in Started when it starts, and in the rest when it ends.
type Point struct {
	Unix    int64 `json:"unix"`
	Started int64 `json:"started,omitempty"`
	Dropped int64 `json:"dropped,omitempty"`
	Good    int64 `json:"good,omitempty"`
	// Bad counts the turns that were not good, by reason.
	Bad map[string]int64 `json:"bad,omitempty"`
	// StreamSeconds, divided by the step, is the mean number of open streams.
	StreamSeconds float64 `json:"streamSeconds,omitempty"`
	TTFB          Sketch  `json:"ttfb,omitempty"`
	Wait          Sketch  `json:"wait,omitempty"`
	Duration      Sketch  `json:"duration,omitempty"`
}

// At is the point that holds a moment, made if need be.
func (t *Timeline) At(moment time.Time) *Point {
	t.Step = max(t.Step, 1)
	for {
		unix := moment.Unix() - moment.Unix()%t.Step
		i, found := t.find(unix)
		if found {
			return t.Points[i]
		}
		if len(t.Points) < MaxPoints {
			t.Points = slices.Insert(t.Points, i, &Point{Unix: unix})
			return t.Points[i]
		}
		t.coarsen()
	}
}

func (t *Timeline) find(unix int64) (int, bool) {
	return slices.BinarySearchFunc(t.Points, unix, func(p *Point, unix int64) int { return cmp.Compare(p.Unix, unix) })
}

func (t *Timeline) coarsen() {
	fine := t.Points
	t.Step = 2 * t.Step
	t.Points = nil
	for _, p := range fine {
		t.At(time.Unix(p.Unix, 0)).Add(p)
	}
}

// Merge adds other's points.
func (t *Timeline) Merge(other Timeline) {
	for t.Step = max(t.Step, 1); t.Step < other.Step; {
		t.coarsen()
	}
	for _, p := range other.Points {
		t.At(time.Unix(p.Unix, 0)).Add(p)
	}
}

func (p *Point) Add(other *Point) {
	p.Started += other.Started
	p.Dropped += other.Dropped
	p.Good += other.Good
	p.StreamSeconds += other.StreamSeconds
	p.Bad = AddCounts(p.Bad, other.Bad)
	p.TTFB = AddCounts(p.TTFB, other.TTFB)
	p.Wait = AddCounts(p.Wait, other.Wait)
	p.Duration = AddCounts(p.Duration, other.Duration)
}

func AddCounts[M ~map[K]int64, K comparable](into, from M) M {
	for key, n := range from {
		into = count(into, key, n)
	}
	return into
}

func count[M ~map[K]int64, K comparable](counts M, key K, n int64) M {
	if counts == nil {
		counts = M{}
	}
	counts[key] += n
	return counts
}

// Sketch is a sparse histogram of milliseconds, good to 2.5%: key k counts the values
// nearest to 1.05^k. An HDR histogram for each point would weigh megabytes.
type Sketch map[int]int64

const sketchGrowth = 1.05

func (s Sketch) With(millis float64) Sketch {
	return count(s, int(math.Round(math.Log(max(millis, 0.1))/math.Log(sketchGrowth))), 1)
}

// UnmarshalJSON does without reflection, which would take most of a merge's time.
func (s *Sketch) UnmarshalJSON(data []byte) error {
	*s = make(Sketch, bytes.Count(data, []byte(":")))
	return jx.DecodeBytes(data).ObjBytes(func(d *jx.Decoder, name []byte) error {
		key, err := strconv.Atoi(string(name))
		if err == nil {
			(*s)[key], err = d.Int64()
		}
		return err
	})
}

// Percentile is in milliseconds, and NaN when the sketch is empty.
func (s Sketch) Percentile(p float64) float64 {
	var left float64
	for _, n := range s {
		left += float64(n)
	}
	left *= p / 100
	for _, key := range slices.Sorted(maps.Keys(s)) {
		left -= float64(s[key])
		if left <= 1e-9 {
			return math.Pow(sketchGrowth, float64(key))
		}
	}
	return math.NaN()
}

// BadTurns counts the turns that were not good, by reason.
func (f *Facts) BadTurns() (counts map[string]int64) {
	for _, p := range f.Timeline.Points {
		counts = AddCounts(counts, p.Bad)
	}
	if len(f.Timeline.Points) > 0 {
		return counts
	}

	// A console's turns and the sum of several parts have no timeline.
	rest := f.Turns.Started - f.Turns.Good - f.Turns.Outcomes[contract.Cancelled]
	for code, n := range f.Turns.Codes {
		counts = count(counts, string(code), n)
		rest -= n
	}
	if rest > 0 {
		counts = count(counts, Others, rest)
	}
	return counts
}

func (p *Point) Unreal() bool {
	return p.Unix < 0 || p.Unix > 1<<38 || math.Abs(p.StreamSeconds) > mostSum
}

// Over is the share of the sketch's values that are above a value.
func (s Sketch) Over(millis float64) (found stats.Share) {
	for key, n := range s {
		found.Of += float64(n)
		if math.Pow(sketchGrowth, float64(key)) > millis {
			found.Some += float64(n)
		}
	}
	return found
}
