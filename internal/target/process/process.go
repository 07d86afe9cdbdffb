// Package process runs a shell command with all the processes that it starts, as one group.
// The group cannot outlive this process, even if this one is killed.
package process

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	system "github.com/shirou/gopsutil/v4/process"
)

const pollEvery = 50 * time.Millisecond

// Process is a running command. It must be stopped.
type Process struct {
	group  *group
	exited chan struct{}
	status string        // set before exited is closed
	copied chan struct{} // closed when all the output has been written
	stop   sync.Once
}

// Start runs command in a shell in dir, with no input. Its output and its errors both go to log.
func Start(command, dir string, env []string, log io.Writer) (*Process, error) {
	// With a pipe of our own, Wait returns when the shell exits, though its children still hold the pipe.
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	g, err := startGroup(command, dir, env, input)
	if err != nil {
		output.Close()
		return nil, fmt.Errorf("the shell did not start: %w", err)
	}
	p := &Process{group: g, exited: make(chan struct{}), copied: make(chan struct{})}
	go func() {
		defer close(p.copied)
		defer output.Close()
		_, _ = io.Copy(log, output) // the log is in memory
	}()
	go func() {
		defer close(p.exited)
		p.status = g.wait()
	}()
	return p, nil
}

// Exited reports whether the shell has ended, and how, as in "exit status 1".
func (p *Process) Exited() (status string, exited bool) {
	select {
	case <-p.exited:
		return p.status, true
	default:
		return "", false
	}
}

// Whom says which processes are asked to end.
type Whom int

const (
	// Everyone is all that the command started.
	Everyone Whom = iota
	// Command is the command itself, past our shell, as in Docker. It must pass the signal on to its own children.
	Command
)

// Stop asks some of the group to end, and kills all that is left of it after grace.
// With no grace it kills at once. It returns when the group has ended and its output is in the log.
func (p *Process) Stop(whom Whom, grace time.Duration) {
	p.stop.Do(func() {
		if grace > 0 && p.group.terminate(whom) {
			awaitEmpty(p.group.members, grace)
		}
		p.group.kill()
		<-p.exited
		awaitEmpty(p.group.members, time.Second)
		select {
		case <-p.copied:
		case <-time.After(time.Second): // a process that we cannot end still holds the pipe
		}
	})
}

func awaitEmpty(members func() []int32, limit time.Duration) {
	for until := time.Now().Add(limit); len(members()) > 0 && time.Now().Before(until); {
		time.Sleep(pollEvery)
	}
}

// Usage is what the living processes of a group have used.
type Usage struct {
	// CPU is the processor time of each process since its start, by its id.
	CPU map[int32]time.Duration
	// Memory is the resident memory of all of them, in bytes.
	Memory uint64
	// Files counts the open files and sockets.
	Files int
}

// Usage measures the group now.
func (p *Process) Usage() Usage {
	usage := Usage{CPU: map[int32]time.Duration{}}
	for _, pid := range p.group.members() {
		member := system.Process{Pid: pid}
		times, timesErr := member.Times()
		memory, memoryErr := member.MemoryInfo()
		if timesErr != nil || memoryErr != nil {
			continue // it has just ended
		}
		usage.CPU[pid] = time.Duration((times.User + times.System) * float64(time.Second))
		usage.Memory += memory.RSS
		files, _ := member.NumFDs() // not every system tells
		usage.Files += int(files)
	}
	return usage
}
