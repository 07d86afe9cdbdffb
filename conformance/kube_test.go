package conformance

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	kubejson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"fptload/internal/job/kube"
)

// readManifest reads the job's YAML as kubectl and a strict API server do. An unknown field, a name
// in the wrong letter case, a repeated field or a value of the wrong type fails the test.
func readManifest(t *testing.T, source *kube.Job) (files core.ConfigMap, job batch.Job) {
	t.Helper()
	manifest, err := source.Manifest()
	if err != nil {
		t.Fatal(err)
	}
	documents := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifest)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return files, job
		}
		if err != nil {
			t.Fatal(err)
		}
		if bytes.HasPrefix(document, []byte("apiVersion: v1\nkind: ConfigMap\n")) {
			decodeStrictly(t, document, &files)
		} else {
			decodeStrictly(t, document, &job)
		}
	}
}

func decodeStrictly[T any](t *testing.T, document []byte, into *T) {
	t.Helper()
	data, err := yaml.YAMLToJSONStrict(document)
	if err != nil {
		t.Fatalf("%v:\n%s", err, document)
	}
	problems, err := kubejson.UnmarshalStrict(data, into)
	if err != nil || len(problems) > 0 {
		t.Fatalf("%v, %v:\n%s", err, problems, document)
	}
}

func TestTheManifestIsThisJobInKubernetesOwnTypes(t *testing.T) {
	source := &kube.Job{Name: "launch", Image: "example/fptload:1", Secret: "keys", Shards: 3}
	source.Args = []string{source.File("script.js", []byte("one\ntwo\n")), "--key=" + source.SecretFile("key.pem")}
	source.File("prompts.csv", []byte("a\r\n"))
	source.SecretVariable("FPTLOAD_URL", true)
	files, job := readManifest(t, source)

	labels := map[string]string{"app.kubernetes.io/name": "fptload", "app.kubernetes.io/instance": "launch"}
	wantFiles := core.ConfigMap{
		TypeMeta:   meta.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: meta.ObjectMeta{Name: "launch", Labels: labels},
		Data:       map[string]string{"script.js": "one\ntwo\n"},
		BinaryData: map[string][]byte{"prompts.csv": []byte("a\r\n")},
	}
	if !reflect.DeepEqual(files, wantFiles) {
		t.Errorf("got\n%v\nwant\n%v", &files, &wantFiles)
	}
	podMeta := meta.ObjectMeta{
		Labels:      map[string]string{"sidecar.istio.io/inject": "false"},
		Annotations: map[string]string{"linkerd.io/inject": "disabled"},
	}
	maps.Copy(podMeta.Labels, labels)
	wantJob := batch.Job{
		TypeMeta:   meta.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: meta.ObjectMeta{Name: "launch", Labels: labels},
		Spec: batch.JobSpec{
			CompletionMode:       new(batch.IndexedCompletion),
			Completions:          new(int32(3)),
			Parallelism:          new(int32(3)),
			BackoffLimitPerIndex: new(int32(0)),
			Template:             core.PodTemplateSpec{ObjectMeta: podMeta, Spec: wantPod(labels)},
		},
	}
	if !reflect.DeepEqual(job, wantJob) {
		t.Errorf("got\n%v\nwant\n%v", &job, &wantJob)
	}
}

func wantPod(labels map[string]string) core.PodSpec {
	user := new(int64(65532))
	files := &core.ConfigMapVolumeSource{LocalObjectReference: core.LocalObjectReference{Name: "launch"}}
	keys := &core.SecretVolumeSource{SecretName: "keys", Items: []core.KeyToPath{{Key: "key.pem", Path: "key.pem"}}}
	return core.PodSpec{
		RestartPolicy:                core.RestartPolicyNever,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		TopologySpreadConstraints: []core.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: core.LabelHostname, WhenUnsatisfiable: core.ScheduleAnyway,
			LabelSelector: &meta.LabelSelector{MatchLabels: labels},
		}},
		SecurityContext: &core.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      user,
			RunAsGroup:     user,
			FSGroup:        user,
			SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []core.Container{wantContainer()},
		Volumes: []core.Volume{
			{Name: "data", VolumeSource: core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{}}},
			{Name: "files", VolumeSource: core.VolumeSource{ConfigMap: files}},
			{Name: "secret", VolumeSource: core.VolumeSource{Secret: keys}},
		},
	}
}

func wantContainer() core.Container {
	secret := core.LocalObjectReference{Name: "keys"}
	url := &core.SecretKeySelector{LocalObjectReference: secret, Key: "FPTLOAD_URL", Optional: new(false)}
	everyKey := &core.SecretEnvSource{LocalObjectReference: secret, Optional: new(true)}
	return core.Container{
		Name:  "fptload",
		Image: "example/fptload:1",
		Args: []string{
			"run", "--shard=job/3", "--json", "--exit-zero", "--no-record", "/files/script.js", "--key=/secret/key.pem",
		},
		WorkingDir: "/data",
		Env:        []core.EnvVar{{Name: "FPTLOAD_URL", ValueFrom: &core.EnvVarSource{SecretKeyRef: url}}},
		EnvFrom:    []core.EnvFromSource{{SecretRef: everyKey}},
		Resources: core.ResourceRequirements{Requests: core.ResourceList{
			core.ResourceCPU:    resource.MustParse("1"),
			core.ResourceMemory: resource.MustParse("512Mi"),
		}},
		SecurityContext: &core.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &core.Capabilities{Drop: []core.Capability{"ALL"}},
		},
		VolumeMounts: []core.VolumeMount{
			{Name: "data", MountPath: "/data"},
			{Name: "files", MountPath: "/files", ReadOnly: true},
			{Name: "secret", MountPath: "/secret", ReadOnly: true},
		},
	}
}

// randomText joins up to five of the pieces.
func randomText(random *rand.Rand, pieces []string) string {
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestUsersTextReachesThePodUnchanged(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\t", " ", "\r", "---", "...", "#", ": ", "- ", "'", `"`, `\`, "|", "&a", "*a", "!", "~", "<<", "=",
		"yes", "n", "null", "1", "0x1", "1e3", "1:20", "2001-01-01", "Đơn", "😀",
		"\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		arg := "--env=A=" + randomText(random, pieces)
		content := randomText(random, append(pieces, "\xff"))
		source := &kube.Job{Name: "a", Image: "i", Secret: "s", Shards: 1, Args: []string{arg}}
		source.File("file", []byte(content))

		files, job := readManifest(t, source)
		if got := files.Data["file"] + string(files.BinaryData["file"]); got != content {
			t.Fatalf("the file %q became %q", content, got)
		}
		args := job.Spec.Template.Spec.Containers[0].Args
		if got := args[len(args)-1]; got != arg {
			t.Fatalf("the argument %q became %q", arg, got)
		}
	}
}

// Names such as "no" and "1e3" also check that YAML keeps them as strings.
func TestWeAcceptTheNamesThatKubernetesDoes(t *testing.T) {
	pieces := []string{"a", "no", "y", "on", "0", "1", "1e3", "0x1", "-", ".", "A", "_", "\n", strings.Repeat("a", 56)}
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		name := randomText(random, pieces)

		// A pod's host name is the Job's name and an index.
		valid := len(validation.IsDNS1123Label(name)) == 0 && len(validation.IsDNS1123Label(name+"-99999")) == 0
		checkName(t, &kube.Job{Name: name, Secret: "s"}, valid)

		valid = len(validation.IsDNS1123Subdomain(name)) == 0
		checkName(t, &kube.Job{Name: "a", Secret: name}, valid)
	}
}

func checkName(t *testing.T, source *kube.Job, valid bool) {
	t.Helper()
	if _, err := source.Manifest(); (err == nil) != valid {
		t.Fatalf("the Job %q with the Secret %q: got %v, want valid = %v", source.Name, source.Secret, err, valid)
	}
	if !valid {
		return
	}
	_, job := readManifest(t, source)
	secret := job.Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name
	if job.Name != source.Name || secret != source.Secret {
		t.Fatalf("%q and %q became %q and %q", source.Name, source.Secret, job.Name, secret)
	}
}
