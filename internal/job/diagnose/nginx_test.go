package diagnose

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"fptload/internal/testkit"
)

// Ignoring X-Accel-Buffering stands for an agent that does not send it.
const nginxConfig = `
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  access_log off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {
    listen %[1]s;
    location /buffering/ {
      proxy_pass %[2]s/; proxy_ignore_headers X-Accel-Buffering;
      proxy_http_version 1.0; proxy_buffer_size 16k; proxy_buffers 8 16k;
    }
    location /compressing/ {
      proxy_pass %[2]s/; proxy_ignore_headers X-Accel-Buffering;
      proxy_http_version 1.1; gzip on; gzip_types text/event-stream;
    }
    location /cured/ { proxy_pass %[2]s/; gzip on; gzip_types text/event-stream; }
  }
}`

func startNginx(t *testing.T, upstream string) string {
	program := testkit.Need(t, "nginx")
	dir := t.TempDir()
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	ln.Close() // only its free port was wanted
	config := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, nginxConfig, ln.Addr(), upstream), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program, "-p", dir, "-c", config, "-e", "stderr")
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	// nginx writes its pid once it listens.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(dir, "nginx.pid")); err == nil {
			return "http://" + ln.Addr().String()
		} else if time.Now().After(deadline) {
			t.Fatal("nginx did not start")
		}
	}
}

func TestRealNginx(t *testing.T) {
	base := startNginx(t, fakeAgent(t, "slow=2s"))
	diagnoseAll(t, []incident{
		{name: "buffering", url: base + "/buffering", want: BufferedResponse},
		{name: "compressing", url: base + "/compressing", want: Compression},
		{name: "cured by the header", url: base + "/cured", want: Healthy},
	})
}
