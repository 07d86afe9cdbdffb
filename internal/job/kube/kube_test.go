package kube

import (
	"strings"
	"testing"
)

func TestAnArchitectureSelectsNodes(t *testing.T) {
	for architecture, want := range map[string]bool{"": false, "arm64": true} {
		j := Job{Name: "a", Secret: "a", Image: "a", Shards: 2, Architecture: architecture}
		manifest, err := j.Manifest()
		if err != nil || strings.Contains(string(manifest), "kubernetes.io/arch: "+architecture) != want {
			t.Errorf("%q: %v\n%s", architecture, err, manifest)
		}
	}
}
