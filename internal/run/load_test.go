package run

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/HdrHistogram/hdrhistogram-go"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
)

func TestADamagedSummaryIsRefusedByName(t *testing.T) {
	r := shard(t, 1, 2, record.DefaultThreshold, good())
	whole := summaryOf(t, r)
	with := func(old, text string) string { return strings.Replace(whole, old, text, 1) }
	other := hdrhistogram.New(1, 1000, 1)
	encoded, _ := other.Encode(hdrhistogram.V2CompressedEncodingCookieBase)
	foreign := string(encoded)
	deep := r
	for range result.MaxNesting + 1 {
		outer := result.New("chaos", "here")
		outer.Parts, deep = []*result.Run{deep}, outer
	}
	for text, want := range map[string]string{
		"":                                      "not a whole run summary",
		whole[:len(whole)/2]:                    "not a whole run summary",
		"[]":                                    "not a run summary",
		`{"format":1}`:                          "it lacks",
		`{"format":2,"checks":7}`:               "has format 2",
		summaryOf(t, deep):                      "over 4 deep",
		strings.Repeat("[", 20_000):             "depth",
		strings.Repeat(`"histogram"`, 5000):     "limit of 4000 histograms",
		with(`"pass"`, `"great"`):               `unknown status "great"`,
		with(`"index":1`, `"index":3`):          "a shard is not",
		with(`"step_s":1`, `"step_s":3`):        "power of two",
		with(`"samples":1`, `"samples":2`):      "holds 1 samples, not 2",
		with(`"histogram":"`, `"histogram":"!`): "histogram cannot be read",
		with(`"histogram":"`, `"negative":"`+foreign+`","histogram":"`): "not that of format 1",
		with(`"type":"trend"`, `"type":"gauge"`):                        "agent_bytes is not a trend",
		with(`"startLag":{"type":"trend"`, `"startLag":{"type":"rate"`): "startLag is not",
		with(`"thresholds":[`, `"thresholds":["agent_good: med<1",`):    "does not fit",
		with(`"thresholds":[`, `"thresholds":[null,`):                   "does not fit",
		with(`"metrics":{`, `"metrics":{"a":null,`):                     "is null",
		with(`"metrics":{`, `"metrics":{"a":{"type":"rate","sum":2},`):  "from 0 to 1",
	} {
		_, err := result.Parse("s.json", text)
		if err == nil || !strings.HasPrefix(err.Error(), "s.json") || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestSummariesAreFoundInALog(t *testing.T) {
	nested := shard(t, 2, 2, record.DefaultThreshold, good())
	nested.Parts = []*result.Run{shard(t, 0, 0, record.DefaultThreshold, good())}
	one, two := summaryOf(t, shard(t, 1, 2, record.DefaultThreshold, good())), summaryOf(t, nested)
	var indented bytes.Buffer
	var keys map[string]json.RawMessage
	if json.Indent(&indented, []byte(one), "", "  ") != nil || json.Unmarshal([]byte(one), &keys) != nil {
		t.Fatal(one)
	}
	sorted, _ := json.Marshal(keys)
	for _, c := range []struct{ log, want string }{
		{one + two, "log:1 log:2"},
		{"[pod/a/fptload] plan: 5 users\r\n[pod/a/fptload] " + one + `{"level":"info"}` +
			"\n2030-01-31T02:00:00Z " + two + "bye", "log:2 log:4"},
		{"\n" + indented.String(), "log:2"},
		{string(sorted), "log"},
		{"plan: 5 users\n", "log: holds no run summary"},
		{one + two[:len(two)/2] + "\nkilled\n", "log:2: not a whole run summary"},
		{strings.Replace(one, `"format":1`, `"format":2`, 1), "log:1: the run summary has format 2"},
	} {
		var places []string
		err := folder.ReadLog("log", c.log, func(place string, _ *result.Run) error {
			places = append(places, place)
			return nil
		})
		if err == nil && !slices.Equal(places, strings.Fields(c.want)) || err != nil &&
			!strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("want %q, got %v, %v", c.want, places, err)
		}
	}
}
