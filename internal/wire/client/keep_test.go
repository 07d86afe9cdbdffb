package client

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

func keep(t *testing.T, c *Client, req contract.Request, budget int) *recording.Recording {
	return c.Record(t.Context(), &req, Options{}, recording.NewBudget(budget)).Keep(t.Context(), 30*time.Second)
}

func TestListeningOnPastATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body := member(opening + closing)
		c := piped(t, Config{}, write{time.Second, zipped + body[:12]}, write{16 * time.Second, body[12:]})
		rec := keep(t, c, c.NewRequest("1", ""), RecordingBytes)
		whole := string(rec.Bytes()) == zipped+body
		if rec.Verdict.Code != contract.TTFBTimeout || !whole || rec.End != recording.Closed {
			t.Errorf("%+v", rec)
		}
		late := rec.Late
		if late.Timings.TTFB.Duration() != 17*time.Second || late.Answer != "chào" || !late.Has(contract.Buffered) {
			t.Errorf("%+v", late)
		}

		c = piped(t, Config{}, write{forever, ""})
		rec = keep(t, c, c.NewRequest("1", ""), 0)
		endAt := rec.EndAt.Duration().Round(time.Second)
		if rec.Late.Outcome != contract.Cancelled || rec.End != recording.Open || endAt != 40*time.Second {
			t.Errorf("%+v", rec)
		}
	})
}

func TestSecretsReachNoRecordingOrCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		echo := "HTTP/1.1 401 No\r\nSet-Cookie: s=hush-cookie\r\nServer: kept\r\n\r\nbad hush-tok"
		config := Config{Header: http.Header{"Authorization": {"Bearer hush-token"}}}
		c := piped(t, config, write{0, echo}, write{0, "en https://f.test/hush-link"})
		req := c.NewRequest("1", "")
		req.Attachments = []contract.Attachment{{ID: "a", URL: "https://f.test/hush-link"}}
		rec := keep(t, c, req, RecordingBytes)
		file, err := rec.Encode()
		all := string(file) + string(rec.Bytes())
		restIsKept := strings.Contains(all, "Server: kept") && strings.Contains(rec.Verdict.Cause, "bad ***")
		if err != nil || strings.Contains(all, "hush") || !restIsKept {
			t.Errorf("%v: %s", err, all)
		}
	})
}

func TestATapeOverItsBudgetIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := piped(t, Config{}, write{0, chunked}, write{0, chunk(strings.Repeat(":\n", 9000) + opening + closing)})
		rec := keep(t, c, c.NewRequest("1", ""), 4096)
		if !rec.Cut || !rec.Verdict.Good() || !strings.HasPrefix(string(rec.Bytes()), chunked) {
			t.Errorf("%+v", rec.Verdict)
		}
	})
}

func TestAReplayGivesTheSameBytesAndVerdict(t *testing.T) {
	for _, raw := range []string{chunked + chunk(opening), chunked + chunk(opening+closing) + "0\r\n\r\n"} {
		c := piped(t, Config{}, write{0, raw[:30]}, write{50 * time.Millisecond, raw[30:]})
		path := filepath.Join(t.TempDir(), "r.json")
		if err := keep(t, c, c.NewRequest("1", ""), RecordingBytes).Save(path); err != nil {
			t.Fatal(err)
		}
		first, err := recording.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(first)
		t.Cleanup(server.Close)
		c = newClient(t, Config{URL: server.URL})
		for range 2 {
			again := keep(t, c, first.Request, RecordingBytes)
			tooEarly := again.Verdict.Timings.TTFB < first.Writes[1].At
			if string(again.Bytes()) != raw || again.Verdict.Reason() != first.Verdict.Reason() || tooEarly {
				t.Errorf("%q, %+v", again.Bytes(), again.Verdict)
			}
		}
	}
}
