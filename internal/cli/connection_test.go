package cli

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"fptload/internal/base/secret"
	"fptload/internal/wire/client"
)

func TestPastedHeaders(t *testing.T) {
	for _, line := range []string{
		"X-Key: Bearer\u00a0hush",
		"\ufeffX-Key\u200b: Bearer hu\u00adsh\u200e",
		"X-Key:\u202fBearer hush\u2060",
	} {
		header, err := parseHeaders([]string{line})
		if header.Get("X-Key") != "Bearer hush" {
			t.Errorf("%+q: %+q, %v", line, header, err)
		}
	}
	if _, err := parseHeaders([]string{"‘X-Key: hush’"}); err == nil || !strings.Contains(err.Error(), "curly") {
		t.Error(err)
	}
	notes := fmt.Sprint(connectionNotes(client.Config{Header: http.Header{"X-Key": {"“hush”"}}}, true))
	if !strings.Contains(notes, "X-Key") || strings.Contains(notes, "hush") {
		t.Error(notes)
	}
}

func TestAProxyVariableIsMentionedIfItWouldApply(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"} {
		t.Setenv(name, "")
	}
	t.Setenv("HTTPS_PROXY", "http://me:hush@127.0.0.1:1")
	t.Setenv("NO_PROXY", ".inside.test")
	for url, mentioned := range map[string]bool{
		"https://agent.test":        true,
		"http://agent.test":         false,
		"https://agent.inside.test": false,
		"https://127.0.0.1":         false,
	} {
		notes := fmt.Sprint(connectionNotes(client.Config{URL: url}, true))
		if strings.Contains(notes, "HTTPS_PROXY") != mentioned || strings.Contains(notes, "hush") {
			t.Errorf("%s: %s", url, notes)
		}
	}
}

func TestResolveFlag(t *testing.T) {
	var f agentFlags
	cmd := new(cobra.Command)
	cmd.SetContext(t.Context())
	f.add(cmd)
	args := []string{"--resolve=A.test:127.0.0.1,[::1]", "--resolve=b.test:::1"}
	if err := cmd.ParseFlags(args); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(f.resolve.hosts, repeatCommand(cmd, new(secret.Masker)).Flags)
	if want := "map[a.test:[127.0.0.1 ::1] b.test:[::1]] " +
		"[{resolve --resolve 'A.test:127.0.0.1,[::1]'} {resolve --resolve b.test:::1}]"; got != want {
		t.Error(got)
	}
	for _, bad := range []string{"a.test", "a.test:", ":127.0.0.1", "a.test:443:127.0.0.1", "127.0.0.1:127.0.0.2"} {
		if f.resolve.Set(bad) == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}
