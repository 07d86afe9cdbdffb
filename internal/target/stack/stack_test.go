package stack

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"fptload/internal/testkit"
)

func TestHostFaultsAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"kill=console-1":              "kill=console-1",
		" Kill Console-2, redis ":     "kill=redis,console-2",
		"pause: agent":                "pause=agent",
		"latency=2s":                  "=",
		"":                            "=",
		"kill":                        "name the hosts",
		"flush=postgres":              "only redis",
		"restart=postgress":           `"postgres"`,
		"partition=redis,redis,redis": "partition=redis",
	} {
		f, err := ParseHostFault(text)
		if err == nil && f.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want %s", text, f, err, want)
		}
	}
}

func TestOnlyAnOwnerKnownToBeDeadIsOutlived(t *testing.T) {
	ended := exec.CommandContext(t.Context(), "go", "version")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	me := self(t.Context())
	dead := int32(ended.Process.Pid)
	for label, want := range map[string]bool{
		me.String(): false,
		owner{me.place, me.pid, me.started - 5000}.String(): false, // the clock was set
		owner{me.place, me.pid, 1}.String():                 true,  // its pid is ours now
		owner{me.place, dead, me.started}.String():          true,
		owner{"another host", dead, me.started}.String():    false,
		"nonsense": false,
	} {
		if me.outlived(t.Context(), label) != want {
			t.Errorf("%s: want %v", label, want)
		}
	}
}

func TestOnlyAStaticLinuxBinaryMakesAnImage(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs Linux programs to look at")
	}
	for path, want := range map[string]string{
		testkit.Binary(t):      "",
		testkit.Need(t, "env"): "CGO_ENABLED=0",
		"stack.go":             "not a Linux program",
	} {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		err = checkStatic(path, data)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", path, err, want)
		}
	}
}
