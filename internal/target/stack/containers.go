package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	networks "github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/network"
	"github.com/testcontainers/testcontainers-go/wait"

	"fptload/internal/base/plain"
)

// Containers is a Stack on a Docker network of its own.
type Containers struct {
	docker   *Docker
	options  Options
	labels   map[string]string
	network  string
	modelURL string // on the Docker network; empty until StartModel

	mu     sync.Mutex
	hosts  map[string]*host
	inside map[string]string // maps a loopback URL to the same service's URL on the Docker network
}

// Options say what a stack in containers runs.
type Options struct {
	// Images have been through Prepare.
	Images Images
	// ReadyTimeout is how long a container may take to answer. 0 is a minute.
	ReadyTimeout time.Duration
	// Redact hides the agreed headers' values in logs.
	Redact func(string) string
}

// service is how to run one host.
type service struct {
	name, image string
	command     []string
	env         map[string]string
	ports       []int
	files       []testcontainers.ContainerFile
	ready       wait.Strategy
	keepsData   bool // has a volume that survives a redeploy
	foreign     bool // the user's own image, which may need to resolve outside names
}

type host struct {
	service
	published []int
	container *testcontainers.DockerContainer
	pastLogs  string // of the containers that it has replaced
}

// NewStack makes the network. Close the stack even if that fails.
func (d *Docker) NewStack(ctx context.Context, options Options) (*Containers, error) {
	options.ReadyTimeout = cmp.Or(options.ReadyTimeout, time.Minute)
	s := &Containers{
		docker:  d,
		options: options,
		hosts:   map[string]*host{},
		inside:  map[string]string{},
		labels:  map[string]string{ownerLabel: d.owner.String(), stackLabel: strings.ToLower(rand.Text()[:10])},
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	made, err := network.New(ctx, network.WithLabels(s.labels))
	if err != nil {
		return s, fmt.Errorf("Docker made no network: %w", err)
	}
	s.network = made.Name
	return s, nil
}

// Close implements Stack.
func (s *Containers) Close(ctx context.Context) error {
	return s.docker.remove(ctx, stackLabel+"="+s.labels[stackLabel], func(map[string]string) bool {
		return true
	})
}

// start runs a service until it is ready, and gives a base URL for each of its ports.
func (s *Containers) start(ctx context.Context, spec service) (urls []string, err error) {
	h := &host{service: spec}
	s.mu.Lock()
	s.hosts[h.name] = h
	for _, port := range h.ports {
		h.published = append(h.published, s.freePort())
		url := fmt.Sprint("http://127.0.0.1:", h.published[len(urls)])
		urls = append(urls, url)
		s.inside[url] = fmt.Sprintf("http://%s:%d", h.name, port)
	}
	s.mu.Unlock()
	if err := s.create(ctx, h); err != nil {
		return nil, err
	}
	return urls, s.boot(ctx, h)
}

// freePort picks a port to publish, because one that Docker picks changes at every restart.
func (s *Containers) freePort() int {
	for {
		port := FreePort()
		if s.inside[fmt.Sprint("http://127.0.0.1:", port)] == "" { // or a host has it, and does not listen yet
			return port
		}
	}
}

func tcp(port int) string { return strconv.Itoa(port) + "/tcp" }

// create makes a host's container. It ignores cancellation, because otherwise the
// container could appear after the clean-up.
func (s *Containers) create(ctx context.Context, h *host) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	options := []testcontainers.ContainerCustomizer{
		testcontainers.WithNoStart(), testcontainers.WithName("fptload-" + s.labels[stackLabel] + "-" + h.name),
		testcontainers.WithLabels(s.labels), network.WithNetworkName([]string{h.name}, s.network),
		testcontainers.WithCmd(h.command...), testcontainers.WithEnv(h.env), testcontainers.WithFiles(h.files...),
		testcontainers.WithHostConfigModifier(func(config *container.HostConfig) { s.configure(h, config) }),
	}
	// Given no port, testcontainers would publish the image's own on every interface.
	for _, port := range h.ports {
		options = append(options, testcontainers.WithExposedPorts(tcp(port)))
	}
	image, err := s.docker.exactName(ctx, h.image)
	if err == nil {
		h.container, err = testcontainers.Run(ctx, image, options...)
	}
	if err != nil {
		return fmt.Errorf("the container %s could not be made from %s: %w", h.name, h.image, err)
	}
	return nil
}

func (s *Containers) configure(h *host, config *container.HostConfig) {
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	config.PortBindings = networks.PortMap{}
	for i, port := range h.ports {
		binding := networks.PortBinding{HostIP: loopback, HostPort: strconv.Itoa(h.published[i])}
		config.PortBindings[networks.MustParsePort(tcp(port))] = []networks.PortBinding{binding}
	}
	if !h.foreign {
		// Disable outside DNS, which could otherwise resolve the name of a host that is down.
		config.DNS = []netip.Addr{loopback}
		config.DNSSearch = []string{"."}
	}
	if h.keepsData {
		config.Mounts = append(config.Mounts, mount.Mount{
			Type:          mount.TypeVolume,
			Source:        "fptload-" + s.labels[stackLabel] + "-" + h.name,
			Target:        dataFolder,
			VolumeOptions: &mount.VolumeOptions{Labels: s.labels},
		})
	}
}

// boot starts a container that is new or stopped, and waits until it is ready.
func (s *Containers) boot(ctx context.Context, h *host) error {
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	if err := h.container.Start(starting); err != nil {
		return fmt.Errorf("the container %s did not start: %w", h.name, err)
	}
	limit := s.options.ReadyTimeout
	waiting, stopWaiting := context.WithTimeout(ctx, limit)
	defer stopWaiting()
	err := h.ready.WaitUntilReady(waiting, h.container)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	why := fmt.Sprintf("it did not answer on port %d within %v (--ready-timeout)", h.ports[0], limit)
	asking, stopAsking := context.WithTimeout(ctx, callTimeout)
	defer stopAsking()
	if state, err := h.container.State(asking); err == nil && !state.Running {
		why = fmt.Sprint("it exited with status ", state.ExitCode)
	}
	if lines := strings.Split(strings.TrimSpace(s.log(ctx, h)), "\n"); lines[0] != "" {
		why += "; its log ends: " + plain.Excerpt(strings.Join(lines[max(len(lines)-3, 0):], " | "), 600)
	}
	return errors.New("the container " + h.name + " never got ready: " + why)
}

// Logs implements Stack.
func (s *Containers) Logs(ctx context.Context) map[string]string {
	logs := map[string]string{}
	for name, h := range s.hosts {
		logs[name] = s.log(ctx, h)
	}
	return logs
}

const (
	logLines = 5000
	logBytes = 4 << 20
)

func (s *Containers) log(ctx context.Context, h *host) string {
	if h.container == nil {
		return h.pastLogs
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: strconv.Itoa(logLines)}
	stream, err := s.docker.api.ContainerLogs(ctx, h.container.ID, options)
	if err != nil {
		return h.pastLogs + "the log could not be read: " + err.Error()
	}
	defer stream.Close()
	var text strings.Builder
	_, _ = stdcopy.StdCopy(&text, &text, io.LimitReader(stream, logBytes)) // a part is better than none
	return h.pastLogs + plain.Text(s.options.Redact(text.String()))
}

// WayToHost says where a server of ours must listen for the containers to reach it, and what they call it.
// On Linux that is the gateway of their own network. Docker Desktop leads a name to the host's loopback.
func (s *Containers) WayToHost(ctx context.Context) (listen net.IP, host string, _ error) {
	found, err := s.docker.api.NetworkInspect(ctx, s.network, client.NetworkInspectOptions{})
	if err != nil {
		return nil, "", fmt.Errorf("Docker does not describe its network: %w", err)
	}
	for _, config := range found.Network.IPAM.Config {
		if !config.Gateway.Is4() {
			continue
		}
		gateway := net.IP(config.Gateway.AsSlice())
		if ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: gateway}); err == nil {
			return gateway, "", ln.Close()
		}
	}
	return nil, "host.docker.internal", nil
}

// SetAgentEnv adds to the environment of the user's image, before it starts.
func (s *Containers) SetAgentEnv(more map[string]string) {
	env := map[string]string{}
	maps.Copy(env, s.options.Images.Agent.Env)
	maps.Copy(env, more)
	s.options.Images.Agent.Env = env
}
