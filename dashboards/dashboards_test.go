package main

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"fptload/internal/testkit"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheDashboardIsUpToDate(t *testing.T) {
	if data, err := generate(); err != nil || string(data) != read(t, dashboardFile) {
		t.Errorf("run `go generate ./dashboards` (%v)", err)
	}
}

func TestComposeMountsFilesThatExist(t *testing.T) {
	var compose struct {
		Services map[string]struct{ Volumes []string }
	}
	if err := yaml.Unmarshal([]byte(read(t, "compose.yml")), &compose); err != nil || len(compose.Services) != 2 {
		t.Fatal(compose, err)
	}
	for _, service := range compose.Services {
		for _, volume := range service.Volumes {
			path, _, _ := strings.Cut(volume, ":")
			if err := yaml.Unmarshal([]byte(read(t, path)), new(map[string]yaml.Node)); err != nil {
				t.Error(path, err)
			}
		}
	}
}

// watchARun starts every fake, a run that fails in many ways, and a Prometheus with the shipped configuration.
func watchARun(t *testing.T) (prometheus string) {
	program := testkit.Need(t, "prometheus")
	agent := testkit.Fake(t, "agent", "--speed", "5", "--behavior", "missing-terminal@20%")
	console := testkit.Fake(t, "console", "--agent", agent)
	proxyCommand := testkit.Command(t, "fake", "proxy",
		"--url", agent, "--control", "127.0.0.1:0", "--fault", "status=503,share=50%")
	urls := testkit.Await(t, proxyCommand, testkit.ProxyURLs)
	proxy, control := urls[0], urls[1]
	runCommand := testkit.Command(t, "run",
		"--url", proxy, "--rate", "30", "--duration", "2m", "--no-reuse", "--metrics-listen", "127.0.0.1:0")
	run := testkit.Await(t, runCommand, testkit.MetricsAddress)[0]

	host := func(base string) string { return strings.TrimPrefix(base, "http://") }
	config := strings.NewReplacer(
		"127.0.0.1:9464", run,
		"127.0.0.1:8080", host(agent),
		"127.0.0.1:8081", host(console),
		"127.0.0.1:8082", host(control),
		"scrape_interval: 2s", "scrape_interval: 500ms",
		"alerts.yml", filepath.Join(testkit.Root(), "dashboards", "alerts.yml"),
	).Replace(read(t, "prometheus.yml"))
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program, "--config.file", filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", "127.0.0.1:0")
	return "http://" + testkit.Await(t, cmd, `"Listening on".* address=(\S+)`)[0]
}

// await asks until the expression gives a number, and fails at once if it is not valid.
func await(t *testing.T, prometheus, expr string, deadline time.Time) {
	t.Helper()
	for ; time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		var reply struct {
			Error string
			Data  struct {
				Result []struct{ Value [2]json.RawMessage }
			}
		}
		resp, err := http.PostForm(prometheus+"/api/v1/query", url.Values{"query": {expr}})
		if err != nil {
			t.Fatal(err)
		}
		_ = json.NewDecoder(resp.Body).Decode(&reply) // no JSON while it starts
		resp.Body.Close()
		if reply.Error != "" {
			t.Fatalf("%s: %s", expr, reply.Error)
		}
		if found := reply.Data.Result; len(found) > 0 && string(found[0].Value[1]) != `"NaN"` {
			return
		}
	}
	t.Fatalf("%s finds no series", expr)
}

func TestEveryPanelAndAlertFindsItsSeriesInALiveRun(t *testing.T) {
	var shipped struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	var rules struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	err := json.Unmarshal([]byte(read(t, dashboardFile)), &shipped)
	if err != nil || len(shipped.Panels) != len(panels) {
		t.Fatal(shipped, err)
	}
	if err := yaml.Unmarshal([]byte(read(t, "alerts.yml")), &rules); err != nil || len(rules.Groups[0].Rules) == 0 {
		t.Fatal(rules, err)
	}
	prometheus := watchARun(t)
	deadline := time.Now().Add(100 * time.Second)
	for _, p := range shipped.Panels {
		for _, target := range p.Targets {
			await(t, prometheus, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"), deadline)
		}
	}
	for _, rule := range rules.Groups[0].Rules {
		// With bool, a comparison gives 0 where it would have given nothing.
		await(t, prometheus, strings.Replace(rule.Expr, " > ", " > bool ", 1), deadline)
	}
	for _, alert := range []string{"FptloadTurnsNotGood", "FptloadBreakerTripped"} {
		await(t, prometheus, `ALERTS{alertname="`+alert+`"}`, deadline)
	}
}
