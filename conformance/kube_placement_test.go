package conformance

import (
	"reflect"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"fptload/internal/job/kube"
)

func TestPlacementReachesKubernetes(t *testing.T) {
	source := &kube.Job{
		Name: "launch", Image: "i", Secret: "s", Shards: 3,
		Namespace: "123", PullSecret: "registry", CPU: "0.5", Memory: "2Gi", Deadline: 30 * time.Minute,
	}
	source.File("script.js", []byte("x"))
	files, job := readManifest(t, source)
	pod := job.Spec.Template.Spec
	if files.Namespace != "123" || job.Namespace != "123" {
		t.Errorf("the ConfigMap is in %q and the Job in %q", files.Namespace, job.Namespace)
	}
	if !reflect.DeepEqual(pod.ImagePullSecrets, []core.LocalObjectReference{{Name: "registry"}}) {
		t.Errorf("the pull secrets are %v", pod.ImagePullSecrets)
	}
	requests := pod.Containers[0].Resources.Requests
	if requests.Cpu().MilliValue() != 500 || requests.Memory().Value() != 2<<30 {
		t.Errorf("the requests are %v", requests)
	}
	if *pod.ActiveDeadlineSeconds != 1800 || *job.Spec.ActiveDeadlineSeconds <= 1800 {
		t.Errorf("a pod has %d s and the Job %d s", *pod.ActiveDeadlineSeconds, *job.Spec.ActiveDeadlineSeconds)
	}
}

func TestKubernetesReadsEveryRequestThatWeAccept(t *testing.T) {
	cpus := map[string]bool{"2": true, "0.25": true, "500m": true, "0": false, "1,5": false, "2 cores": false}
	for cpu, want := range cpus {
		checkRequest(t, kube.Job{CPU: cpu}, cpu, want)
	}
	sizes := map[string]bool{"512Mi": true, "1.5Gi": true, "1G": true, "1GB": false, "512m": false, "512": false}
	for memory, want := range sizes {
		checkRequest(t, kube.Job{Memory: memory}, memory, want)
	}
}

func checkRequest(t *testing.T, source kube.Job, text string, want bool) {
	t.Helper()
	source.Name = "a"
	source.Secret = "s"
	_, ours := source.Manifest()
	_, theirs := resource.ParseQuantity(text)
	if (ours == nil) != want || want && theirs != nil {
		t.Errorf("%q: we say %v, and Kubernetes %v", text, ours, theirs)
	}
}
