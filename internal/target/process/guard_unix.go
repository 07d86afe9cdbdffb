//go:build unix

package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// This file is the guard: a second copy of this program, which stands between it and the command.
//
// The guard adopts whatever the command's processes leave behind, so they all stay its descendants,
// whichever group or session they move to. Only we hold its input. That input ends whenever we do,
// also after a panic or kill -9, and the guard then ends its descendants.

// guardName is the first argument of a process that is to be a guard.
const guardName = "agent-guard"

// reportsFD is the file on which the guard writes two lines: the shell's id, and later how the shell ended.
const reportsFD = 3

// Any program that can start a command can so be its guard, a test binary too.
func init() {
	if os.Args[0] == guardName {
		guard()
		os.Exit(0)
	}
}

func guard() {
	// Signals that are ignored would stay so in the command. Those that are caught do not.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
	syscall.CloseOnExec(reportsFD)
	reports := os.NewFile(reportsFD, "reports")
	adoptOrphans()

	// The command is not among our arguments, or `pkill -f` of the agent would hit the guard too.
	var command string
	if json.NewDecoder(os.Stdin).Decode(&command) != nil {
		return
	}
	shell := exec.Command(ourShell, "-c", command)
	shell.Stdout = os.Stdout
	shell.Stderr = os.Stderr
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := shell.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return
	}
	fmt.Fprintln(reports, shell.Process.Pid)
	go reap(shell.Process.Pid, reports)

	_, _ = io.Copy(io.Discard, os.Stdin)
	left := family{guard: os.Getpid(), shell: shell.Process.Pid}
	if left.terminate(Everyone) {
		awaitEmpty(left.members, time.Second)
	}
	left.killMembers()
}

// reap collects each child that ends, and reports the end of the shell.
func reap(shell int, reports io.Writer) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == shell && status.Signaled():
			fmt.Fprintln(reports, "signal:", status.Signal())
		case pid == shell:
			fmt.Fprintln(reports, "exit status", status.ExitStatus())
		}
	}
}
