package folder

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadTurns(t *testing.T) {
	const line = `{"threadId":"7","startedAt":"2030-01-01T00:00:00Z","input":"chào","timings":{"ttfb_ms":12.5}}`
	for name, c := range map[string]struct{ text, problem string }{
		"clean":        {line + "\n" + line + "\n", ""},
		"from Notepad": {"\ufeff" + line + "\r\n\r\n" + line, ""},
		"empty":        {"\n", "holds no turn"},
		"cut":          {line + "\n" + line[:30], "turns.jsonl:2: not a turn"},
		"another file": {`{"input":"chào"}`, `lacks "threadId"`},
		"a number":     {`{"threadId":7}`, `unexpected number at ".threadId"`},
		"a long line":  {strings.Repeat("x", maxReadLineBytes+1), "8 MiB"},
		"many lines":   {strings.Repeat("\n", maxReadLines+1), "200000 lines"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, TurnsFile), []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		turns, err := ReadTurns(dir)
		if c.problem != "" {
			if err == nil || !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%s: got %v, want %q", name, err, c.problem)
			}
		} else if len(turns) != 2 || turns[1].Input != "chào" || turns[1].Timings.TTFB.Millis() != 12.5 {
			t.Errorf("%s: got %+v, %v", name, turns, err)
		}
	}
}
