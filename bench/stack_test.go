package bench

import (
	"context"
	"slices"
	"testing"
	"time"

	"fptload/fakes/agent"
	"fptload/fakes/console"
	"fptload/fakes/stack"
	"fptload/internal/testkit"
)

// BenchmarkStackReady times the largest stack, from no network until its last container answers.
func BenchmarkStackReady(b *testing.B) {
	docker, err := stack.Connect(b.Context())
	if err != nil {
		testkit.Missing(b, err.Error())
	}
	images := stack.Images{Own: "fptload:bench"}
	if _, err := docker.BuildImage(b.Context(), testkit.Binary(b), images.Own); err != nil {
		b.Fatal(err)
	}
	if images, err = docker.Prepare(b.Context(), images, append(stack.Hosts(), stack.Nginx)); err != nil {
		testkit.Missing(b, err.Error())
	}
	var seconds []float64
	for range rounds {
		seconds = append(seconds, timeStack(b, docker, images).Seconds())
	}
	b.ReportMetric(median(seconds), "s/stack")
	atMost(b, "seconds until the slowest stack was ready", slices.Max(seconds), 30)
}

func timeStack(b *testing.B, docker *stack.Docker, images stack.Images) time.Duration {
	must := func(url string, err error) string {
		if err != nil {
			b.Fatal(err)
		}
		return url
	}
	ctx, start := b.Context(), time.Now()
	s, err := docker.NewStack(ctx, stack.Options{Images: images, Redact: func(log string) string { return log }})
	defer func() {
		if err := s.Close(context.WithoutCancel(ctx)); err != nil {
			b.Error(err)
		}
	}()
	if err != nil {
		b.Fatal(err)
	}
	proxy, _, err := s.StartProxy(ctx, must(s.StartAgent(ctx, agent.Config{})), 1)
	var config console.Config
	config.Agent.URL = must(s.StartNginx(ctx, must(proxy, err)))
	if _, err := s.StartConsoles(ctx, config); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}
