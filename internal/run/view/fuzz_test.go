package view

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"fptload/internal/run/compare"
	"fptload/internal/run/folder"
	"fptload/internal/run/merge"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

// small has a little of everything, and is quick to draw.
const small = `{"format":1,"result":"pass","id":"a","command":"run",` +
	`"startedAt":"2026-01-02T03:04:05Z","duration_ms":2000,` +
	`"checks":[{"id":"x: count<1","status":"fail"}],"settings":{"limits":{"ttfb_ns":1},"thresholds":["x: count<1"]},` +
	`"metrics":{"x":{"type":"counter","samples":1,"sum":1},"agent_good":{"type":"rate","samples":9,"sum":1}},` +
	`"generator":{"peakOpen":1},` +
	`"timeline":{"step_s":1,"points":[` +
	`{"unix":1767323045,"bad":{"a":1},"wait":{"1":1},"streamSeconds":1},{"unix":1767323046,"started":1}]},` +
	`"capacity":{"pass":1,"users":1,"steps":[{"rate":1,"turns":1,"wait_p95":1}]},` +
	`"violations":[{"events":[{"who":"a","at_ms":1}]}]}`

// useAll reads the runs in a log, and merges and compares them. Every result must draw and save without error.
func useAll(t *testing.T, log string) {
	var runs []*result.Run
	var merger merge.Merger
	err := folder.ReadLog("log", log, func(place string, r *result.Run) error {
		runs = append(runs, r)
		return merger.Add(place, r)
	})
	if err != nil {
		return
	}
	merged := merger.Finish()
	compared := compare.Runs(runs[0], runs[len(runs)-1], compare.DefaultTolerance)
	for _, r := range []*result.Run{runs[0], merged, compared} {
		markup(t, r)
		junit(t, r)
		Markdown(r)
		report.NewTerminal(io.Discard, true).Print(Run(r)...)
		if _, err := r.Summary(); err != nil {
			t.Errorf("%v, from %s", err, log)
		}
	}
}

func twice(summary string) string {
	return "[pod/a] " + summary + "\n" + strings.Replace(summary, `"id":"a"`, `"id":"b"`, 1)
}

func TestExtremeFiguresInASummary(t *testing.T) {
	testkit.Slow(t, "it draws hundreds of reports")
	if _, err := result.Parse("small", small); err != nil {
		t.Fatal(err)
	}
	for _, at := range regexp.MustCompile(`":(\d+)`).FindAllStringSubmatchIndex(small, -1) {
		for _, figure := range []string{"-1", "0", "9000000000000000000", "1.7e308"} {
			extreme := small[:at[2]] + figure + small[at[3]:]
			// Only these commands draw the capacity and the violations.
			for _, command := range []string{`"run"`, `"capacity"`, `"verify"`} {
				useAll(t, twice(strings.Replace(extreme, `"run"`, command, 1)))
			}
		}
	}
}

func FuzzSummary(f *testing.F) {
	whole, err := load(f).Summary()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(whole))
	f.Add(twice(small))
	f.Add(twice(strings.Replace(small, `"run"`, `"capacity"`, 1)))
	parts := `"parts":[` + small + `],"sources":[{"shard":{"index":1,"count":2}}],"other"`
	f.Add(strings.Replace(small, `"capacity"`, parts, 1))
	f.Fuzz(useAll)
}
