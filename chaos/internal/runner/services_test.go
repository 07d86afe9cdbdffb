package runner

import (
	"net/url"
	"strings"
	"testing"
)

func TestTheProxysPasswordIsMasked(t *testing.T) {
	var s services
	s.Agent.Proxy = &url.URL{Scheme: "http", Host: "127.0.0.1:1", User: url.UserPassword("me", "open-sesame")}
	if got := s.masker().Mask("the proxy refused open-sesame"); strings.Contains(got, "sesame") {
		t.Error(got)
	}
}
