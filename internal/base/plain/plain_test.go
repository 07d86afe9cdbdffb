package plain

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"fptload/internal/testkit"
)

func TestHarmfulCharactersBecomeEscapes(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Line("Đơn 😀"), "Đơn 😀"},
		{Line("a\x1b[2J\r\n\u009b\u202e\xff"), `a\x1b[2J\r\n\u009b\u202e\xff`},
		{Text("a\n\tb\r\a"), "a\n\tb" + `\r\a`},
		{Excerpt("Đơn của bạn", 3), "Đơn…"},
		{Excerpt("Đơn", 3), "Đơn"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestAnyPOSIXShellReadsBackTheSameArguments(t *testing.T) {
	args := []string{
		"", "plain", "it's", "$(echo x) `y` !z", "Đơn *", "a\nb\x1b[0m'\\1", "~", "=x",
		"- 100%s\t\"đ\") $x !y\r\n1", "ends\n\n", "\n", "\u202e\xff",
	}
	line := Command(append([]string{"printf", `%s\0`}, args...)...)
	if Line(line) != line {
		t.Errorf("not safe to print: %q", line)
	}
	for _, shell := range []string{"sh", "bash"} {
		t.Run(shell, func(t *testing.T) {
			testkit.Need(t, shell)
			out, err := exec.CommandContext(t.Context(), shell, "-c", line).Output()
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); !slices.Equal(got, args) {
				t.Errorf("got %q, want %q", got, args)
			}
		})
	}
}
