package browser

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/testkit"
)

func TestAResponseWithNoEndStopsTheRunAsUnknown(t *testing.T) {
	testkit.Slow(t, "reads 32 MiB twice")
	filler := strings.Repeat("a", 1<<20)
	for route, piece := range map[string]string{startRoute: ": " + filler + "\n", "POST /conversations": filler} {
		endless := func(w http.ResponseWriter, r *http.Request) {
			openStream(w, r)
			for sent := 0; sent < 2*maxResponse && r.Context().Err() == nil; sent += len(piece) {
				fmt.Fprint(w, piece)
			}
		}
		console := stub(t, map[string]http.HandlerFunc{route: endless})
		h, err := Run(t.Context(), Config{Consoles: []string{console}, Browsers: 1, Duration: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		checks, violations := h.Judge()
		if checks[0].Status != record.Unknown || !strings.Contains(checks[0].Detail, "32 MiB") || len(violations) > 0 {
			t.Errorf("%s: %+v, %d violations", route, checks[0], len(violations))
		}
	}
}
