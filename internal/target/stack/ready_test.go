package stack

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go/wait"

	"fptload/internal/testkit"
)

func TestAHealthRouteMayTakeOverASecond(t *testing.T) {
	testkit.Slow(t, "waits for a slow answer")
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(1100 * time.Millisecond)
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	port, _ := strconv.Atoi(address.Port())
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for _, running := range []bool{true, false} {
		target := wait.NopStrategyTarget{ContainerState: container.State{Running: running}}
		if err := answers(port, "/health", ok).WaitUntilReady(ctx, target); (err == nil) != running {
			t.Errorf("running %v: %v", running, err)
		}
	}
}

func TestOnlyDockerHubsImagesAreMirrored(t *testing.T) {
	for image, want := range map[string]string{
		"redis:7.2": "hub.example/redis:7.2", "team/agent": "hub.example/team/agent",
		"a.example/agent": "a.example/agent", "localhost/agent": "localhost/agent", "host:5000/a": "host:5000/a",
	} {
		if got := mirrored("hub.example/", image); got != want || mirrored("", image) != image {
			t.Errorf("%s: got %s, want %s", image, got, want)
		}
	}
}

// An address in digits is neither looked up nor dialled.
func TestADaemonOnAnotherMachineIsRefused(t *testing.T) {
	for host, local := range map[string]bool{
		"": true, "unix:///var/run/docker.sock": true, "npipe:////./pipe/docker_engine": true,
		"tcp://127.0.0.1:2375": true, "tcp://0.0.0.0:2375": true,
		"tcp://203.0.113.7:2376": false, "ssh://me@203.0.113.7": false,
	} {
		if err := requireLocal(t.Context(), host); (err == nil) != local {
			t.Errorf("%s: %v", host, err)
		}
	}
}
