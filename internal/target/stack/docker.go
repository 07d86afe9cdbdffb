package stack

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

const (
	findTimeout = 20 * time.Second
	// callTimeout bounds each call to Docker, so that a stuck daemon cannot hang a run.
	callTimeout = 2 * time.Minute
)

// Docker is the daemon that stacks run on.
type Docker struct {
	api   client.APIClient
	owner owner
}

// Connect finds Docker as testcontainers does, and removes what dead runs left on it.
func Connect(ctx context.Context) (*Docker, error) {
	// Ryuk, the clean-up container of testcontainers, would need a pull. We clean up by label instead.
	os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
	os.Setenv("TESTCONTAINERS_HOST_OVERRIDE", "127.0.0.1")
	log.SetDefault(log.NewNoopLogger()) // it would print a failed container's log, secrets and all

	finding, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	if err := requireLocal(finding, os.Getenv(client.EnvOverrideHost)); err != nil {
		return nil, err
	}
	api, err := find(finding)
	if err != nil {
		return nil, fmt.Errorf("containers need Docker, which does not answer; start it, or set DOCKER_HOST (%w)", err)
	}
	if err := requireLocal(finding, api.DaemonHost()); err != nil { // a settings file can name one too
		return nil, err
	}
	d := &Docker{api: api, owner: self(ctx)}
	return d, d.sweep(ctx)
}

// requireLocal refuses a daemon on another machine. It would publish the containers' ports on its own
// loopback, where we cannot reach them.
func requireLocal(ctx context.Context, daemonHost string) error {
	address, err := url.Parse(daemonHost)
	overNetwork := err == nil && slices.Contains([]string{"tcp", "ssh", "http", "https"}, address.Scheme)
	if !overNetwork {
		return nil
	}
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", address.Hostname()) // connecting reports a bad name
	if len(ips) == 0 || slices.ContainsFunc(ips, isOwnAddress) {
		return nil
	}
	return fmt.Errorf("containers need Docker on this machine, because their ports are published on loopback, "+
		"but Docker is at %s; run fptload there, or unset DOCKER_HOST", address.Hostname())
}

func isOwnAddress(ip net.IP) bool {
	own, _ := net.InterfaceAddrs() // without them, only loopback counts
	return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(addr net.Addr) bool {
		network, isNetwork := addr.(*net.IPNet)
		return isNetwork && network.IP.Equal(ip)
	})
}

func find(ctx context.Context) (_ client.APIClient, err error) {
	// Check DOCKER_HOST first: if it does not answer, testcontainers silently uses another daemon.
	if os.Getenv(client.EnvOverrideHost) != "" {
		named, err := client.New(client.FromEnv)
		if err != nil {
			return nil, err
		}
		defer named.Close()
		if _, err := named.Ping(ctx, client.PingOptions{}); err != nil {
			return nil, err
		}
	}
	defer func() { // testcontainers panics when it finds no daemon
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	api, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err == nil {
		_, err = api.Ping(ctx, client.PingOptions{})
	}
	return api, err
}
