package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/target/process"
	"fptload/internal/target/stack"
	"fptload/internal/wire/client"
)

const (
	// DefaultReadyTimeout is how long an agent that we start may take to answer /health.
	DefaultReadyTimeout = time.Minute
	// closeGrace is how long a command gets to end by itself when we are done with it.
	closeGrace = 2 * time.Second
	pollEvery  = 50 * time.Millisecond
)

// Command starts the user's agent in a shell.
type Command struct {
	Line string
	// Dir is where it runs. The default is our own folder.
	Dir string
	// Path is that of the agent's base URL, such as /fpt.
	Path string
	// Env is added to the environment.
	Env map[string]string
	// DotEnv is what the agent may read from its own .env file.
	DotEnv       map[string]string
	ReadyTimeout time.Duration
}

// Process is the agent of a Command. It keeps its URL and its log through a restart.
type Process struct {
	command Command
	url     string
	port    int
	env     []string
	header  http.Header
	masker  *secret.Masker
	log     tail

	mu      sync.Mutex
	running *process.Process // nil while we have it stopped
}

func (s Spec) newProcess(modelURL string, proxies map[string]string) *Process {
	env := map[string]string{}
	maps.Copy(env, s.Command.Env)
	maps.Copy(env, proxies)
	s.Command.Env = env
	port := stack.FreePort()
	return &Process{
		command: s.Command,
		url:     fmt.Sprint("http://127.0.0.1:", port, s.Command.Path),
		env:     s.Command.environment(os.Environ(), port, modelURL, s.Model.Config.Upstream != ""),
		header:  s.Client.Header,
		masker:  s.Client.Masker,
		port:    port,
	}
}

// Start runs the command, and waits until the agent answers. If it does not, the error has its last lines.
func (p *Process) Start(ctx context.Context) error {
	running, err := process.Start(p.command.Line, p.command.Dir, p.env, &p.log)
	if err != nil {
		return err
	}
	why := p.awaitReady(ctx, running)
	if why == "" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.running = running
		return nil
	}
	running.Stop(process.Everyone, 0)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return input.Bad(fmt.Errorf("--agent-cmd %s; %s", why, p.lastLines(20, "\n  ", plain.Excerpt)))
}

// awaitReady says why the agent did not get ready, or returns "".
func (p *Process) awaitReady(ctx context.Context, running *process.Process) string {
	agent, err := client.New(client.Config{URL: p.url, Header: p.header, NoReuse: true})
	if err != nil {
		return "has no valid URL: " + err.Error()
	}
	defer agent.Close()
	limit := cmp.Or(p.command.ReadyTimeout, DefaultReadyTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	advice := "it must listen on the port in $PORT"
	for {
		status := agent.Health(ctx).HTTPStatus
		if how, exited := running.Exited(); exited {
			return "ended before the agent was ready (" + how + ")"
		}
		// Any other answer means that the agent is up. Whether it is a right one is for the test to say.
		if status >= http.StatusInternalServerError {
			advice = fmt.Sprint("it answers HTTP ", status)
		} else if status != 0 {
			return ""
		}
		if !clock.Sleep(ctx.Done(), pollEvery) {
			return fmt.Sprintf("was not ready at %s/health within %v (--ready-timeout): %s", p.url, limit, advice)
		}
	}
}

// ErrSurvived says that the agent still listens after we ended all of its command's processes.
var ErrSurvived = errors.New("the agent still listens after its command was ended, as one does that Docker " +
	"or a service manager runs; stop it yourself, and start it directly or give --agent-image")

// stop sends SIGTERM to some of the agent's processes, and kills all that are left after grace.
// With no grace it only kills, as a crash would. Its error is ErrSurvived.
func (p *Process) stop(whom process.Whom, grace time.Duration) error {
	p.mu.Lock()
	running := p.running
	p.running = nil
	p.mu.Unlock()
	if running == nil {
		return nil
	}
	running.Stop(whom, grace)

	// The last thread of a killed process may hold its port a moment longer.
	for until := time.Now().Add(closeGrace); p.listens(); time.Sleep(pollEvery) {
		if time.Now().After(until) {
			return fmt.Errorf("port %d: %w", p.port, ErrSurvived)
		}
	}
	return nil
}

func (p *Process) listens() bool {
	conn, err := net.DialTimeout("tcp", fmt.Sprint("127.0.0.1:", p.port), time.Second)
	return err == nil && conn.Close() == nil
}

// died reports whether the command has ended without our asking, and how.
func (p *Process) died() (how string, dead bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		return "", false
	}
	return p.running.Exited()
}

// Log is the end of the agent's output, with no secret in it.
func (p *Process) Log() string { return plain.Text(p.masker.Mask(p.log.String())) }

// lastLines gives the last n lines of the log, each after the separator, in the form that show gives them.
func (p *Process) lastLines(n int, separator string, show func(string, int) string) string {
	log := strings.TrimSpace(p.Log())
	if log == "" {
		return "it printed nothing"
	}
	lines := strings.Split(log, "\n")
	quoted := []string{"its last lines:"}
	for _, line := range lines[max(len(lines)-n, 0):] {
		quoted = append(quoted, show(line, 300))
	}
	return strings.Join(quoted, separator)
}

// Usage is a reading of what the agent's processes have used.
type Usage struct {
	At time.Time
	// Memory is the resident memory of all the processes, in bytes.
	Memory uint64
	// Files counts their open files and sockets, where the system tells.
	Files, Processes int
	cpu              map[int32]time.Duration
}

// Usage measures the agent's processes now. It takes a few milliseconds.
func (p *Process) Usage() Usage {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		return Usage{At: time.Now()}
	}
	used := p.running.Usage()
	return Usage{At: time.Now(), Memory: used.Memory, Files: used.Files, Processes: len(used.CPU), cpu: used.CPU}
}

// CoresSince is how many cores the processes kept busy since an earlier reading: all of them together,
// and the busiest one. A process that ended in between is left out.
func (u Usage) CoresSince(earlier Usage) (all, busiest float64) {
	for pid, used := range u.cpu {
		cores := max(used-earlier.cpu[pid], 0).Seconds() / u.At.Sub(earlier.At).Seconds()
		all += cores
		busiest = max(busiest, cores)
	}
	return all, busiest
}
