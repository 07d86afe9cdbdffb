package experiment

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

func TestAnExperimentOnTheModelOpensAndScales(t *testing.T) {
	text, err := os.ReadFile("testdata/format-1-model.yaml")
	if err != nil {
		t.Fatal(err)
	}
	e := parse(t, string(text))
	if e.Load.VUs != 5 || !e.Model.Fallback.MatchString("Xin lỗi ạ") || e.Expect.Recovery != 20*time.Second {
		t.Errorf("%+v", e)
	}
	// At speed 20 the first-frame limit stops at 1s, and slow must still outlast it.
	for speed, want := range map[float64]string{
		1:  "[slow=12s stall=45s,after=10 rate-limit=30s,per-turn=1 error=500]",
		20: "[slow=1.2s stall=2.25s,after=10 rate-limit=2s,per-turn=1 error=500]",
	} {
		if got := fmt.Sprint(e.Faster(speed, contract.DefaultLimits()).Model.Faults); got != want {
			t.Errorf("speed %v: got %s, want %s", speed, got, want)
		}
	}
	patient := contract.DefaultLimits()
	patient.TTFB = time.Minute
	if got := e.Faster(1, patient).Model.Faults[0].Time; got != 72*time.Second {
		t.Errorf("slow lasts %v against a limit of 1m", got)
	}
}

func TestMistakesInAnExperimentOnTheModel(t *testing.T) {
	const fault = "faults: [{inject: hang, expect: good}]\n"
	for text, want := range map[string]string{
		"target: model": "x:1: an experiment on the model has either",
		"target: model\n" + fault + "model: {test: stop}":                "x:3: an experiment on the model has either",
		"target: model\n" + fault + "baseline: 5s":                       "x:3: this key is not for",
		"target: model\n" + fault + "model: {fallback: '.*'}":            "x:3: fallback: \".*\" matches any answer",
		"target: model\n" + fault + "model: {fallback: '('}":             "x:3: fallback: error parsing regexp",
		"target: model\nfaults: [{inject: hang}]":                        "x:2: each fault needs",
		"target: model\nmodel: {test: isolation}\nload: {vus: 1}":        "x:3: vus: isolation needs",
		"faults: [{inject: reset, expect: failed}]\nmodel: {test: stop}": "x:2: this is for an experiment with",
	} {
		if _, err := Parse("x", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestATimeWithItsOwnNameIsStillTheFaultsTime(t *testing.T) {
	for text, want := range map[string]string{
		"slow,delay=60s":             "slow=1m0s",
		"stall,after=50%,for=70s":    "stall=1m10s,after=50%",
		"drip,for=6s,per-turn=1":     "drip=6s,per-turn=1",
		"rate-limit,retry-after=30s": "rate-limit=30s",
		"stall,after=3":              "stall,after=3",
		"error=503,per-turn=1":       "error=503,per-turn=1",
	} {
		if got, err := parseModelFault(text); err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}
