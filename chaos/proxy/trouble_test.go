package proxy

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"fptload/internal/wire/client"
)

func TestOnlyAnUpstreamThatWasOnceReachedIsBlamed(t *testing.T) {
	agent := httptest.NewServer(http.HandlerFunc(quickAgent))
	early := rigFor(t, agent.URL, Config{})
	early.turn("reaches the agent")
	agent.Close()
	late := rigFor(t, agent.URL, Config{})
	for r, own := range map[rig]bool{early: false, late: true} {
		got := r.turn("finds it gone")
		marked := got.header.Get(client.ProxyTroubleHeader) != ""
		if got.status != http.StatusBadGateway || marked != own || (r.Trouble() != nil) != own {
			t.Errorf("own trouble is %v: %+v, %v", own, got, r.Trouble())
		}
	}
}
