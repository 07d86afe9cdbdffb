package recording

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"fptload/internal/wire/contract"
)

const fixture = "testdata/format1.json"

func TestFormat1AlwaysOpens(t *testing.T) {
	r, err := Load(fixture)
	if err != nil {
		t.Fatal(err)
	}
	if r.Verdict.Code != contract.TTFBTimeout || r.Limits.TTFB != time.Second || r.Request.Input != "Xin chào" ||
		r.Late.Timings.TTFB.Duration() < 2*time.Second || !bytes.HasSuffix(r.Bytes(), []byte("\r\n0\r\n\r\n")) {
		t.Errorf("%+v", r)
	}
}

func TestADamagedFileIsRefusedByName(t *testing.T) {
	data, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	whole := string(data)
	for text, want := range map[string]string{
		whole[:len(whole)/2]: "not a whole recording",
		"{}":                 `no "format"`,
		"[]":                 "not a recording",
		`{"format":1}`:       "not a whole recording",
		strings.Replace(whole, `"format": 1`, `"format": 2`, 1): "upgrade",
		strings.Replace(whole, `"b64": "`, `"b64": "!`, 1):      "damaged",
		strings.Replace(whole, `"at_ms": `, `"at_ms": 9999`, 1): "not a whole recording",
	} {
		_, err := parse("r.json", text)
		if err == nil || !strings.HasPrefix(err.Error(), "r.json") || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTapesShareABudget(t *testing.T) {
	budget := NewBudget(2 * pageSize)
	data := bytes.Repeat([]byte("0123456"), 800)
	first := budget.NewTape()
	second := budget.NewTape()
	first.Add(time.Second, data)
	second.Add(0, data[:100])
	second.Add(0, data)
	written := first.Writes()[0]
	if first.Cut() || !bytes.Equal(written.Data, data) || written.At.Duration() != time.Second {
		t.Errorf("the first tape: cut %v, %d bytes at %v", first.Cut(), len(written.Data), written.At)
	}
	if !second.Cut() || len(second.Writes()) != 1 {
		t.Errorf("the second tape: cut %v, %d writes", second.Cut(), len(second.Writes()))
	}
	first.Release()
	second.Release()
	if left := budget.pages.Load(); left != 2 {
		t.Errorf("%d pages are left", left)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"format":1,"verdict":{"outcome":"success"},"writes":[{"at_ms":1.5,"b64":"YQ=="}],"end":"fin","end_ms":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := parse("r", text)
		if err != nil {
			return
		}
		data, err := r.Encode()
		if err != nil {
			return // a time that JSON can read but not write
		}
		if again, err := parse("r", string(data)); err != nil || !bytes.Equal(again.Bytes(), r.Bytes()) {
			t.Errorf("%s reads back as %+v, %v", data, again, err)
		}
	})
}
