//go:build unix

package process

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	system "github.com/shirou/gopsutil/v4/process"

	"fptload/internal/testkit"
)

// await polls until the group has used what enough asks for.
func await(t *testing.T, p *Process, enough func(Usage) bool) {
	t.Helper()
	for until := time.Now().Add(30 * time.Second); !enough(p.Usage()); time.Sleep(pollEvery) {
		if time.Now().After(until) {
			t.Fatalf("the group has only used %+v", p.Usage())
		}
	}
}

func TestAGroupIsMeasuredAndEndsWithItsGrandchildren(t *testing.T) {
	testkit.Need(t, "sh")
	var log bytes.Buffer
	// The grandchild ignores SIGTERM, and outlives its parents.
	p, err := Start(`echo hello; (sh -c "trap '' TERM; while :; do :; done"; true) & wait`, "", os.Environ(), &log)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Stop(Everyone, 0)
	await(t, p, func(u Usage) bool {
		var cpu time.Duration
		for _, used := range u.CPU {
			cpu += used
		}
		return len(u.CPU) == 3 && cpu > 50*time.Millisecond && u.Memory > 0
	})
	p.Stop(Everyone, 100*time.Millisecond)
	if _, exited := p.Exited(); !exited || len(p.Usage().CPU) > 0 || log.String() != "hello\n" {
		t.Errorf("exited %v, with %+v left and the log %q", exited, p.Usage(), log.String())
	}
}

func TestNoWrapperLetsAProcessEscape(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lets the guard adopt orphans")
	}
	testkit.Need(t, "setsid")
	// One sleeper has a group of its own. The other has a session of its own, no environment and no parent.
	const command = `timeout 60 sleep 60 & (env -i setsid sleep 60 &); wait`

	for name, end := range map[string]func(*Process){
		"a stop":      func(p *Process) { p.Stop(Everyone, time.Second) },
		"our own end": func(p *Process) { p.group.lifeline.Close(); _ = p.group.process.Wait() },
	} {
		p, err := Start(command, "", os.Environ(), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		var sleepers []int32
		await(t, p, func(u Usage) bool {
			sleepers = slices.DeleteFunc(slices.Collect(maps.Keys(u.CPU)), func(pid int32) bool {
				program, _ := (&system.Process{Pid: pid}).Name()
				return program != "sleep"
			})
			return len(sleepers) == 2
		})

		end(p)
		for _, pid := range sleepers {
			status, err := (&system.Process{Pid: pid}).Status()
			if err == nil && !slices.Contains(status, system.Zombie) {
				t.Errorf("process %d outlives %s", pid, name)
			}
		}
		p.Stop(Everyone, 0)
	}
}

func TestTheCommandItselfGetsSIGTERMAndItsChildrenDoNot(t *testing.T) {
	for _, line := range []string{"sh start.sh", "true && sh start.sh; true"} {
		dir := t.TempDir()
		const script = `trap 'echo parent >> told' TERM
			sh -c 'trap "echo child >> told" TERM; touch ready; while [ ! -f told ]; do sleep 0.02; done' &
			wait; wait`
		if err := os.WriteFile(filepath.Join(dir, "start.sh"), []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := Start(line, dir, os.Environ(), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		for range 500 {
			if _, err := os.Stat(filepath.Join(dir, "ready")); err != nil {
				time.Sleep(20 * time.Millisecond)
			}
		}
		p.Stop(Command, time.Second)
		if told, _ := os.ReadFile(filepath.Join(dir, "told")); string(told) != "parent\n" {
			t.Errorf("%s: the signal went to %q", line, told)
		}
	}
}
