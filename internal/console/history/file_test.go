package history

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fptload/internal/record"
	"fptload/internal/run/result"
)

// fixture is a run against a console with no bug, in format 1.
const fixture = "testdata/format1"

func fixtureText(t testing.TB) string {
	data, err := os.ReadFile(fixture + "/" + File)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFormat1IsJudgedAsItWas(t *testing.T) {
	h, err := Load(fixture)
	if err != nil {
		t.Fatal(err)
	}
	checks, _ := h.Judge()
	// The release that saved it had 21 checks. The later ones need more than it recorded.
	passed := 0
	for _, c := range checks {
		if c.Status == record.Pass {
			passed++
		} else if c.Status != record.Skipped || !strings.Contains(c.Detail, "a new run") {
			t.Errorf("%+v", c)
		}
	}
	if passed != 21 {
		t.Errorf("%d checks passed", passed)
	}
	if diff := cmp.Diff(fixtureText(t), string(h.Encode())); diff != "" {
		t.Errorf("written again (-want +got):\n%s", diff)
	}
}

func TestLineEndsAndBlankLinesChangeNothing(t *testing.T) {
	text := fixtureText(t)
	h, err := Parse("h", strings.TrimSpace(strings.ReplaceAll(text, "\n", "\r\n\r\n")))
	if err != nil || string(h.Encode()) != text {
		t.Errorf("read differently: %v", err)
	}
}

func TestAHistoryThatAKillCutIsReadAsPartial(t *testing.T) {
	const head = `{"format":1,"partial":true,"began":"2026-01-02T03:04:05Z"}` + "\n"
	const op = `{"op":"stop","outcome":"ok"}` + "\n"
	h, err := Parse("h", head+op+op[:12])
	run := result.New("verify", "")
	h.Report(&run.Facts)
	if err != nil || len(h.Ops) != 1 || !run.Partial {
		t.Errorf("%v, %+v", err, h)
	}
}

func TestABadFileIsNamed(t *testing.T) {
	const head, op = `{"format":1,"ops":1,"began":"2026-01-02T03:04:05Z"}` + "\n", `{"op":"stop","outcome":"ok"}` + "\n"
	for _, c := range []struct{ text, want string }{
		{" \n", "h: the file is empty"},
		{`{"format":2}`, "format 2"},
		{`{"format":1,"result":"pass"}`, "h:1: not a history"},
		{head, "cut short: it has 0 of its 1"},
		{head + op + op, "has 2 operations"},
		{head + op[:12], "h:2: not a whole line"},
		{head + `{"op":"stop","start":"soon"}`, `h:2: not an operation: "start" holds a JSON string`},
		{head + `{"op":"dance"}`, `h:2: "op" is "dance"`},
		{head + `{"op":"stop"}`, `h:2: "outcome" is ""`},
		{head + `{"op":"read","outcome":"ok"}`, `h:2: "stored" belongs`},
		{head + `{"op":"agent","outcome":"ok"}`, `h:2: "run" belongs`},
		{head + strings.Repeat("[", 20_000), "h:2:"},
	} {
		if _, err := Parse("h", c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

// Whatever parses is judged without a panic, and the same way once it has been saved again.
func FuzzParse(f *testing.F) {
	for _, list := range checkers {
		for _, c := range list {
			c.history.Setup.Began = c.history.Setup.Began.AddDate(2025, 0, 0)
			f.Add(string(c.history.Encode()))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, err := Parse("h", text)
		if err != nil {
			return
		}
		again, err := Parse("h", string(h.Encode()))
		if err != nil {
			t.Fatal(err)
		}
		first := result.New("verify", "")
		second := result.New("verify", "")
		first.Checks, _ = h.Report(&first.Facts)
		second.Checks, _ = again.Report(&second.Facts)
		if diff := cmp.Diff(first.Checks, second.Checks); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAFolderOfExperimentsNamesAHistoryToGive(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "night [1]")
	inner := filepath.Join(dir, "experiments", "agent-crash", File)
	if err := errors.Join(os.MkdirAll(filepath.Dir(inner), 0o700), os.WriteFile(inner, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(dir); err == nil || !strings.HasSuffix(err.Error(), "name one, such as "+inner) {
		t.Errorf("got %v", err)
	}
}
