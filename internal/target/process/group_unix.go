//go:build unix

package process

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	system "github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// group is a command under its guard.
type group struct {
	family
	process  *exec.Cmd // of the guard
	lifeline io.Closer
	reports  *os.File
	lines    *bufio.Scanner // of reports
}

func startGroup(command, dir string, env []string, output *os.File) (*group, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	reports, reporting, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	guard := &exec.Cmd{
		Path: program, Args: []string{guardName}, Env: env, Dir: dir,
		Stdout: output, Stderr: output, ExtraFiles: []*os.File{reporting},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, // Ctrl-C is for us alone
	}
	lifeline, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	reporting.Close()
	if err != nil {
		reports.Close()
		return nil, err
	}

	g := &group{process: guard, lifeline: lifeline, reports: reports, lines: bufio.NewScanner(reports)}
	g.guard = guard.Process.Pid
	_ = json.NewEncoder(lifeline).Encode(command) // if the guard is gone, it reports no id either
	g.lines.Scan()
	g.shell, err = strconv.Atoi(g.lines.Text())
	if err != nil {
		lifeline.Close()
		reports.Close()
		return nil, errors.Join(errors.New("its guard ended"), guard.Wait())
	}
	return g, nil
}

// wait returns how the shell ended.
func (g *group) wait() string {
	defer g.reports.Close()
	if !g.lines.Scan() {
		return "signal: killed"
	}
	return g.lines.Text()
}

func (g *group) kill() {
	g.killMembers()
	g.lifeline.Close()
	_ = g.process.Wait() // the guard has nothing left to tell
}

// family is the processes that a guard's shell has started.
type family struct{ guard, shell int }

// members lists the living ones, parents before their children.
func (f family) members() (found []int32) {
	all, _ := system.Pids() // with no list, the family counts as empty
	children := map[int32][]int32{}
	for _, pid := range all {
		parent, _ := (&system.Process{Pid: pid}).Ppid()
		// An orphan that the guard could not adopt is usually still in the shell's process group.
		if id, _ := unix.Getpgid(int(pid)); id == f.shell && parent == 1 {
			parent = int32(f.guard)
		}
		children[parent] = append(children[parent], pid)
	}

	found = children[int32(f.guard)]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return slices.DeleteFunc(found, func(pid int32) bool {
		status, err := (&system.Process{Pid: pid}).Status()
		return err != nil || slices.Contains(status, system.Zombie)
	})
}

// signal reports whether any member got the signal.
func (f family) signal(signal syscall.Signal) (sent bool) {
	for _, pid := range f.members() {
		sent = syscall.Kill(int(pid), signal) == nil || sent
	}
	return sent
}

const ourShell = "/bin/sh"

// terminate asks some members to end, and reports whether there was one to ask.
func (f family) terminate(whom Whom) (asked bool) {
	if whom == Everyone {
		return f.signal(syscall.SIGTERM)
	}
	// A shell replaces itself with a simple command. Otherwise the command is its child, and it passes no signal on.
	args, _ := (&system.Process{Pid: int32(f.shell)}).CmdlineSlice()
	stillOurs := len(args) == 3 && args[0] == ourShell && args[1] == "-c"
	for _, pid := range f.members() {
		parent, _ := (&system.Process{Pid: pid}).Ppid()
		if stillOurs && int(parent) == f.shell || !stillOurs && int(pid) == f.shell {
			asked = syscall.Kill(int(pid), syscall.SIGTERM) == nil || asked
		}
	}
	return asked
}

// killMembers kills until none is left, since one may start another just before it is killed.
func (f family) killMembers() {
	for until := time.Now().Add(5 * time.Second); f.signal(syscall.SIGKILL) && time.Now().Before(until); {
		time.Sleep(10 * time.Millisecond)
	}
}
