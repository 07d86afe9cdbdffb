package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"

	"github.com/testcontainers/testcontainers-go"
	"golang.org/x/sync/errgroup"

	"fptload/fakes/agent"
	"fptload/fakes/console"
)

const (
	servicePort = 8080
	controlPort = 8081
)

// fake is `fptload fake KIND`, with flags as pairs of name and value. Empty values are left out.
func (s *Containers) fake(name, kind, readyPath string, flags [][2]string) service {
	command := []string{"fake", kind, fmt.Sprint("--listen=0.0.0.0:", servicePort)}
	for _, flag := range flags {
		if value := flag[1]; value != "" {
			command = append(command, "--"+flag[0]+"="+value)
		}
	}
	return service{
		name:    name,
		image:   s.options.Images.Own,
		command: command,
		ports:   []int{servicePort},
		ready:   answers(servicePort, readyPath, ok),
	}
}

// given is a flag's value, or empty if the flag's default is meant.
func given[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}

func (s *Containers) startOne(ctx context.Context, spec service) (string, error) {
	urls, err := s.start(ctx, spec)
	if err != nil {
		return "", err
	}
	return urls[0], nil
}

// StartAgent implements Stack.
func (s *Containers) StartAgent(ctx context.Context, config agent.Config) (string, error) {
	if theirs := s.options.Images.Agent; theirs.Image != "" {
		// The probe sends no agreed header, so a 401 also means that the agent is up.
		up := answers(theirs.Port, theirs.Path+"/health", func(status int) bool {
			return status < http.StatusInternalServerError
		})
		url, err := s.startOne(ctx, service{
			name:    Agent,
			image:   theirs.Image,
			env:     s.agentEnv(theirs.Env),
			ports:   []int{theirs.Port},
			ready:   up,
			foreign: true,
		})
		s.inside[url+theirs.Path] = s.inside[url] + theirs.Path
		return url + theirs.Path, err
	}
	spec := s.fake(Agent, "agent", "/stats", [][2]string{
		{"behavior", strings.Join(config.Behaviors, ",")}, {"speed", given(config.Speed)}, {"seed", given(config.Seed)},
		{"token-rate", config.TokenRate}, {"state", dataFolder + "/state.jsonl"}, {"grace", stopGrace.String()},
	})
	spec.keepsData = true
	return s.startOne(ctx, spec)
}

// StartProxy starts the fault proxy in front of a URL of this stack.
// It returns the proxy's URL and the URL of its control API.
func (s *Containers) StartProxy(ctx context.Context, upstream string, seed uint64) (url, control string, err error) {
	spec := s.fake(Proxy, "proxy", "", [][2]string{
		{"url", s.inside[upstream]}, {"seed", fmt.Sprint(seed)}, {"control", fmt.Sprint("0.0.0.0:", controlPort)},
	})
	spec.ports = []int{servicePort, controlPort}
	spec.ready = answers(controlPort, "/faults", ok)
	urls, err := s.start(ctx, spec)
	if err != nil {
		return "", "", err
	}
	return urls[0], urls[1], nil
}

// nginxConfig makes nginx hold a reply back, which it does when it speaks HTTP/1.0 to the agent.
// That was the default before nginx 1.29.7. The buffer is as large as is common, so that the fake
// agent's whole answer fits.
const nginxConfig = `events { worker_connections 4096; }
error_log stderr;
http {
  access_log off;
  server {
    listen %d;
    location = /nginx-ready { return 200; }
    location / { proxy_pass %s; proxy_http_version 1.0; proxy_buffer_size 16k; proxy_buffers 8 16k; }
  }
}
`

// StartNginx starts nginx in front of a URL of this stack.
func (s *Containers) StartNginx(ctx context.Context, upstream string) (string, error) {
	return s.startOne(ctx, service{
		name:  Nginx,
		image: s.options.Images.Nginx,
		ports: []int{servicePort},
		ready: answers(servicePort, "/nginx-ready", ok),
		files: []testcontainers.ContainerFile{{
			Reader:            strings.NewReader(fmt.Sprintf(nginxConfig, servicePort, s.inside[upstream])),
			ContainerFilePath: "/etc/nginx/nginx.conf",
			FileMode:          0o644,
		}},
	})
}

// StartConsoles implements Stack, with two instances on PostgreSQL and Redis.
// The agent's URL in config must be one that this stack returned.
func (s *Containers) StartConsoles(ctx context.Context, config console.Config) ([]string, error) {
	password := rand.Text()
	images := s.options.Images
	_, err := s.startAll(ctx, service{
		name:  Postgres,
		image: images.Postgres,
		ports: []int{5432},
		env:   map[string]string{"POSTGRES_PASSWORD": password},
		// Over TCP, since the official image first runs a server that listens on its socket alone.
		ready: s.succeeds("pg_isready", "-h", "127.0.0.1", "-U", "postgres"),
	}, service{
		name: Redis, image: images.Redis, ports: []int{6379},
		command: []string{"redis-server", "--save", "", "--requirepass", password},
		env:     map[string]string{"REDISCLI_AUTH": password},
		ready:   s.succeeds("redis-cli", "ping"),
	})
	if err != nil {
		return nil, err
	}
	db := "postgres://postgres:" + password + "@" + Postgres + "/postgres?sslmode=disable"
	redis := "redis://:" + password + "@" + Redis + ":6379"
	if images.Console.Image != "" {
		return s.startUserConsoles(ctx, config, db, redis)
	}
	to, limits := config.Agent, config.Agent.Limits
	first := s.fake(Console1, "console", "/ready", [][2]string{
		{"db", db}, {"redis", redis},
		{"agent", s.inside[to.URL]}, {"profile", string(to.Profile)}, {"no-reuse", given(to.NoReuse)},
		{"agent-id", to.AgentID}, {"workspace-id", to.WorkspaceID}, {"user-id", to.UserID},
		{"connect-timeout", given(limits.Connect)},
		{"ttfb-timeout", given(limits.TTFB)},
		{"idle-timeout", given(limits.Idle)},
		{"turn-timeout", given(limits.Turn)},
		{"max-frame-bytes", given(limits.FrameBytes)},
		{"max-stream-bytes", given(limits.StreamBytes)},
		{"max-frames", given(limits.Frames)},
		{"reader-window", given(config.ReaderWindow)},
		{"reaper-interval", given(config.ReaperInterval)},
		{"reaper-grace", given(config.ReaperGrace)},
		{"buffer-size", given(config.BufferSize)},
		{"store-timeout", given(config.StoreTimeout)},
		{"gateway-key-ttl", given(config.GatewayKeyTTL)},
		{"literal-replay", given(config.LiteralReplay)}, {"bug", config.Bug}, {"grace", stopGrace.String()},
	})
	if len(to.Header) > 0 {
		var lines strings.Builder
		_ = to.Header.Write(&lines) // a Builder cannot fail
		first.env = map[string]string{"FPTLOAD_HEADERS": lines.String()}
	}
	second := first
	second.name = Console2
	return s.startAll(ctx, first, second)
}

func (s *Containers) startAll(ctx context.Context, specs ...service) ([]string, error) {
	urls := make([]string, len(specs))
	starting, ctx := errgroup.WithContext(ctx)
	for i, spec := range specs {
		starting.Go(func() (err error) {
			urls[i], err = s.startOne(ctx, spec)
			return err
		})
	}
	return urls, starting.Wait()
}
