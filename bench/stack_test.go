package bench

import (
	"context"
	"testing"
	"time"

	"fptload/fakes/agent"
	"fptload/fakes/console"
	"fptload/internal/target/stack"
	"fptload/internal/testkit"
)

// BenchmarkStackReady times the largest stack, from no network until its last container answers.
func BenchmarkStackReady(b *testing.B) {
	onlyWhenFull(b)
	docker, err := stack.Connect(b.Context())
	if err != nil {
		testkit.Missing(b, err.Error())
	}
	images := stack.Images{Own: "fptload:bench"}
	if _, err := docker.BuildImage(b.Context(), testkit.Binary(b), images.Own); err != nil {
		b.Fatal(err)
	}
	images, err = docker.Prepare(b.Context(), images, append(stack.Hosts(), stack.Nginx))
	if err != nil {
		testkit.Missing(b, err.Error())
	}
	round := func() []float64 { return []float64{timeStack(b, docker, images).Seconds()} }
	requireAll(b, round, atMost("seconds until the stack is ready", 30, noMargin))
}

func timeStack(b *testing.B, docker *stack.Docker, images stack.Images) time.Duration {
	must := func(url string, err error) string {
		if err != nil {
			b.Fatal(err)
		}
		return url
	}
	ctx := b.Context()
	start := time.Now()
	s, err := docker.NewStack(ctx, stack.Options{Images: images, Redact: func(log string) string { return log }})
	defer func() {
		if err := s.Close(context.WithoutCancel(ctx)); err != nil {
			b.Error(err)
		}
	}()
	if err != nil {
		b.Fatal(err)
	}
	agentURL := must(s.StartAgent(ctx, agent.Config{}))
	proxy, _, err := s.StartProxy(ctx, agentURL, 1)
	var config console.Config
	config.Agent.URL = must(s.StartNginx(ctx, must(proxy, err)))
	if _, err := s.StartConsoles(ctx, config); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}
