package contract

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestNoSplitOfTheBytesChangesAVerdict(t *testing.T) {
	var parts []string
	for _, c := range streams {
		parts = append(parts, strings.SplitAfter(c.stream, "\n\n")...)
	}
	parts = append(parts, ": ping\n", "\ufeff", "id: 1\n", "data:", "\r", "\xff")
	lineEnds := []string{"\n", "\n", "\r\n", "\r"}
	random := rand.New(rand.NewPCG(1, 2))
	codes := map[Code]int{}
	for range 3000 {
		var stream []byte
		for range random.IntN(12) {
			part := parts[random.IntN(len(parts))]
			stream = append(stream, strings.ReplaceAll(part, "\n", lineEnds[random.IntN(len(lineEnds))])...)
		}
		rules := Rules{Limits: DefaultLimits(), Profile: []Profile{EOS, Portal}[random.IntN(2)]}
		rules.Limits.FrameBytes = 60 + random.IntN(200)
		rules.Limits.StreamBytes = 1 + random.IntN(2000)
		rules.Limits.Frames = 1 + random.IntN(20)
		var pieces [][]byte
		for rest := stream; len(rest) > 0; {
			n := 1 + random.IntN(min(len(rest), 1<<random.IntN(8)))
			pieces = append(pieces, rest[:n])
			rest = rest[n:]
		}
		whole := play(open(rules), stream)
		split := play(open(rules), pieces...)
		codes[whole.Code]++
		if !reflect.DeepEqual(whole, split) {
			t.Fatalf("%q\nwhole: %+v\nsplit: %+v", pieces, whole, split)
		}
	}
	if len(codes) != 4 {
		t.Errorf("the streams did not reach every ending: %v", codes)
	}
}

func FuzzJudge(f *testing.F) {
	for _, c := range streams {
		f.Add([]byte(c.stream), uint8(3))
	}
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		whole := play(open(Rules{}), stream)
		split := play(open(Rules{}), slices.Collect(slices.Chunk(stream, int(size)+1))...)
		if !reflect.DeepEqual(whole, split) {
			t.Errorf("whole: %+v\nsplit: %+v", whole, split)
		}
		_, err := json.Marshal(whole)
		if err != nil || strings.ContainsAny(whole.Why(), "\x1b\r\n") || whole.Dropped > whole.Frames {
			t.Errorf("%+v, %v", whole, err)
		}
	})
}

// A judge with OnFrame never takes the fast path.
func FuzzFastPathEqualsPlain(f *testing.F) {
	for _, delta := range []string{
		"b", `\u00e0\n\/`, `\ud83d\ude00`, `\ud83d`, `\u12`, `\`,
		`","type":"RUN_ERROR","message":"`, "\t", "\xff", "![a](u)",
	} {
		f.Add(`{"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"$"}`, delta, "", "")
		f.Add(`{"delta":"x", "delta" : "$", "messageId": "m", "type": "TEXT_MESSAGE_CONTENT"} `, delta, "", stop("m"))
		for _, id := range []string{"e", "1", "", `\u0031`, `\"`, `","event_id":"1`, delta} {
			f.Add(`{"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"$","event_id":"#"}`, delta, id, "")
			f.Add(`{"event_id": "#", "type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"$"}`, delta, id, "")
		}
	}
	f.Fuzz(func(t *testing.T, form, delta, id, between string) {
		content := func(delta, id string) string {
			return "data: " + strings.NewReplacer("$", delta, "#", id).Replace(form) + "\n\n"
		}
		stream := []byte(begin("m") + content("a", "1") + content(delta, id) + between +
			content(delta, id) + content(delta, "2") + content("c", id) + content("", "3") + stop("m") + done)
		slow := open(Rules{})
		slow.OnFrame = func(Frame) bool { return true }
		if fast, plain := play(open(Rules{}), stream), play(slow, stream); !reflect.DeepEqual(fast, plain) {
			t.Errorf("fast: %+v\nplain: %+v", fast, plain)
		}
	})
}

func FuzzDecodeAgreesWithEncodingJSON(f *testing.F) {
	for _, data := range []string{
		`{"type":"a\u00e0","delta":[1e999,null]}`, `{}[`, `{"a":1}{"":{}`, ` { } `, `{}}`, `{}"`, `{} t`,
		`{"a":01}`, `{"type":1,"type":null}`, `{"type":"\ud800\u0041"}`,
	} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got fields
		var want map[string]json.RawMessage
		valid := json.Unmarshal(data, &want) == nil && want != nil
		if got.decode(data) != valid {
			t.Fatalf("decode says %v", !valid)
		}
		for k, name := range keyNames {
			if valid && !bytes.Equal(got[k], present(want[name])) {
				t.Errorf("%s is %q, want %q", name, got[k], want[name])
			}
		}
	})
}
