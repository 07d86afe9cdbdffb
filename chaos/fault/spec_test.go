package fault

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fptload/internal/base/spec"
)

func TestEveryWayOfWritingASpec(t *testing.T) {
	for _, text := range []string{
		"latency=2s,share=30%", "latency:2s,share=30%", "latency:delay=2s,share=30%",
		" Latency  delay = 2s, share=30% ", "latency 2s share=30%", "latency: 2s, share=30%,",
	} {
		if s, err := Parse(text); err != nil || s.String() != "latency,delay=2s,share=30%" {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestBadSpecsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "no fault is named",
		"latncy":                 `unknown fault "latncy"; did you mean "latency"?`,
		"latency,jiter=1s":       `unknown setting "jiter"; did you mean "jitter"?`, // Toxiproxy would ignore it
		"latency=2sec":           `unknown unit "sec"; did you mean "s"?`,
		"latency=2minutes":       `did you mean "m"?`,
		"latency=2":              "write it like 500ms or 2s",
		"latency=-1s":            "out of range",
		"latency=1s,delay=2s":    "delay is given twice",
		"latency,share=30":       "out of range; give 0.01% to 100%",
		"latency,share=NaN":      "write it like 30%",
		"latency,path=":          "path has no value",
		"bandwidth=0":            "out of range", // the toxic would stall
		"slice=0":                "out of range", // the toxic would overflow the stack
		"cut=5KX":                `unknown unit "KX"; did you mean "KB"?`,
		"cut=10EB":               "out of range",
		"redirect=303":           "not one of 301, 302, 307, 308",
		"drop-frame=run_finshed": `did you mean "RUN_FINISHED"?`, // or a whole run would be spent on hitting nothing
		"status=200":             "give 400 to 599",
		"refuse,share=50%":       "every new connection",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestEveryDefaultIsInItsOwnRange(t *testing.T) {
	for _, k := range kinds {
		for _, p := range slices.Concat(k.settings, table.Common) {
			if _, err := p.Read(p.Default); err != nil {
				t.Errorf("%s: %s: %v", k.name, p.Name, err)
			}
		}
	}
}

func TestFasterScalesDefaultsAndRates(t *testing.T) {
	for text, want := range map[string]string{
		"latency":         "latency,delay=100ms",
		"bandwidth=2KB/s": "bandwidth,rate=20000B/s",
		"stall=1ms":       "stall,for=1ms",
	} {
		s, _ := Parse(text)
		if got := s.Faster(10, func(d time.Duration, _ Limit) time.Duration {
			return d / 10
		}).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASelectorKeepsItsShareAndLimit(t *testing.T) {
	for text, want := range map[string]int{
		"status,share=1%":     10,
		"status,share=0.333":  333,
		"status":              1000,
		"status,first=7":      7,
		"status,path=/health": 0,
	} {
		s, _ := Parse(text)
		selector := s.Selector(1, 1)
		picked := 0
		for range 1000 {
			if selector.Pick("/runs") {
				picked++
			}
		}
		if picked != want {
			t.Errorf("%s: picked %d, want %d", text, picked, want)
		}
	}
}

func TestNoSplitChangesTheNumberOfBlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		eol := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "eol")
		rest := []byte(strings.ReplaceAll("\ndata: a\ndata: b\n\n\n: c\n\ndata: d\n", "\n", eol))
		var blocks Blocks
		count := 0
		for len(rest) > 0 {
			n, complete := blocks.End(rest[:rapid.IntRange(1, len(rest)).Draw(t, "read")])
			rest = rest[n:]
			if complete {
				count++
			}
		}
		if count != 2 {
			t.Errorf("%d blocks", count)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range slices.Concat(Names(), []string{
		"latency=2s,jitter=1s,share=30%", "cut:after=1KiB path=/runs",
	}) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil || len(s.String()) > spec.MaxBytes {
			return
		}
		if again, err := Parse(s.String()); err != nil || again.String() != s.String() {
			t.Errorf("%q gave %q, which reads back with %v", text, s, err)
		}
	})
}
