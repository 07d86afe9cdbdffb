package record

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"fptload/internal/wire/contract"
)

func TestPercentilesAreWithinATenthOfAPercentAfterAMergeAndASave(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	whole, values := &Metric{Kind: Trend}, []float64{}
	for part := range 4 {
		m := &Metric{Kind: Trend}
		for range 250 {
			value := math.Round(math.Exp(random.Float64()*16)) * float64(min(part, 1)*2-1)
			values = append(values, value)
			m.Add(value)
		}
		var read Metric
		if data, err := json.Marshal(m); err != nil || json.Unmarshal(data, &read) != nil {
			t.Fatal(err)
		}
		whole.Merge(&read)
	}
	slices.Sort(values)
	for _, p := range []float64{0.1, 10, 25, 50, 94.01, 99, 99.9, 100} {
		got, want := whole.Percentile(p), values[int(math.Ceil(p*10-1e-9))-1]
		if math.Abs(got-want) > math.Abs(want)/1000 {
			t.Errorf("p(%v) is %v, want %v", p, got, want)
		}
	}
}

func TestAPercentileOfWholeNumbersIsWhole(t *testing.T) {
	m := &Metric{Kind: Trend}
	for _, value := range []float64{3, 52, 52, 900, 1e30} {
		m.Add(value)
	}
	if m.Percentile(50) != 52 || m.Percentile(100) != 1e30 {
		t.Errorf("p50 is %v, and the maximum %v", m.Percentile(50), m.Percentile(100))
	}
}

func TestOverall(t *testing.T) {
	for want, all := range map[Status][][]Status{
		Pass:    {{Pass, Skipped}},
		Fail:    {{Unknown, Fail, Pass}},
		Unknown: {{}, {Skipped}, {Pass, Unknown}},
	} {
		for _, statuses := range all {
			var checks []Check
			for _, status := range statuses {
				checks = append(checks, Check{Status: status})
			}
			if Overall(checks) != want {
				t.Errorf("%v is %v", statuses, Overall(checks))
			}
		}
	}
}

func TestBadThresholds(t *testing.T) {
	for text, want := range map[string]string{
		"p(95)<500": "looks like", "agent_ttfb: p95<500": "looks like", "agent_ttfb: p(95)<2s": "in ms",
		"agent_ttfb: p(101)<1": "over 100",
		"agent_ttfb{a}: max<1": "name:value", "agent_tfb: max<1": `did you mean "agent_ttfb"`,
		"agent_good: p(95)<1": "has rate",
		"agent_good: rate>99": "from 0 to 1", "agent_turns{code:TTFB_TIMOUT}: count<1": `"TTFB_TIMEOUT"`,
	} {
		threshold, err := ParseThreshold(text)
		if err == nil {
			err = NewCollector(NewFacts()).Watch(threshold)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestADetailIsNeverRoundedAcrossItsLimit(t *testing.T) {
	threshold, _ := ParseThreshold(DefaultThreshold)
	if got := threshold.Show(0.989996); got != "0.989996" {
		t.Error(got)
	}
}

func FuzzThreshold(f *testing.F) {
	f.Add("agent_ttfb{a:b, c:d}: p(99.9) <= 5e2")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := ParseThreshold(text)
		if err != nil {
			return
		}
		again, err := ParseThreshold(first.Series() + ":" + first.Goal())
		if err != nil || again.Limit != first.Limit || again.Metric != first.Metric {
			t.Errorf("%+v reads back as %+v, %v", first, again, err)
		}
	})
}

func TestTurnsWithNoTimelineStillCountAsBad(t *testing.T) {
	facts := NewFacts()
	facts.Turns.Started = 10
	facts.Turns.Good = 6
	facts.Turns.Codes[contract.StreamTruncated] = 3
	if bad := facts.BadTurns(); bad["STREAM_TRUNCATED"] != 3 || bad[Others] != 1 {
		t.Error(bad)
	}
}

func TestALineOfTurnsKeepsTheWholePromptOfATurnThatWentWrong(t *testing.T) {
	long := strings.Repeat("ồ", longestInput)
	for outcome, whole := range map[contract.Outcome]bool{contract.Failed: true, contract.Success: false} {
		line, err := json.Marshal(&Turn{Verdict: &contract.Verdict{Outcome: outcome}, Input: long})
		var read Turn
		if err := errors.Join(err, json.Unmarshal(line, &read)); err != nil {
			t.Fatal(err)
		}
		if (read.Input == long) != whole || read.InputCut == whole || read.Outcome != outcome {
			t.Errorf("%s: %d bytes are left", outcome, len(read.Input))
		}
	}
}
