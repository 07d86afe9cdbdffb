// Package kube writes a sharded run as a Kubernetes Indexed Job, in YAML.
package kube

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"fptload/internal/base/plain"
)

const (
	filesFolder  = "/files"
	secretFolder = "/secret"
	workFolder   = "/data"
	userID       = 65532

	// maxConfigMapBytes and maxSecretName are limits of Kubernetes.
	maxConfigMapBytes = 1 << 20
	maxSecretName     = 253
	// maxJobName leaves room for an index in a pod's host name.
	maxJobName = 57
)

// A Job's name is one DNS label. A Secret's name may be several, joined by dots.
const dnsLabel = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`

var (
	validJobName    = regexp.MustCompile(`^` + dnsLabel + `$`)
	validSecretName = regexp.MustCompile(`^` + dnsLabel + `(\.` + dnsLabel + `)*$`)
)

// Job is a run that several pods share.
type Job struct {
	Name, Image, Secret string
	Shards              int
	// Architecture, if set, keeps the pods on nodes with the image's processor.
	Architecture string
	// Namespace and PullSecret may be empty. CPU and Memory are a pod's requests, and have defaults.
	Namespace, PullSecret, CPU, Memory string
	// Deadline, if set, ends each pod that long after its start.
	Deadline time.Duration
	// Args follow `fptload run`.
	Args []string

	files       map[string][]byte
	env         []envVar
	secretFiles []keyToPath
}

// File puts a file in the ConfigMap, and returns its path in a pod.
func (j *Job) File(name string, content []byte) string {
	if j.files == nil {
		j.files = map[string][]byte{}
	}
	j.files[name] = content
	return path.Join(filesFolder, name)
}

// SecretFile mounts a key of the Secret, and returns its path in a pod.
func (j *Job) SecretFile(key string) string {
	j.secretFiles = append(j.secretFiles, keyToPath{Key: key, Path: key})
	return path.Join(secretFolder, key)
}

// SecretVariable sets an environment variable from the Secret's key of the same name.
// If a required key is missing, no pod starts.
func (j *Job) SecretVariable(name string, required bool) {
	key := &secretRef{Name: j.Secret, Key: name, Optional: !required}
	j.env = append(j.env, envVar{Name: name, ValueFrom: envSource{SecretKeyRef: key}})
}

// Manifest returns the YAML of the ConfigMap, if there are files, and of the Job.
func (j *Job) Manifest() ([]byte, error) {
	if err := j.validate(); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if len(j.files) > 0 {
		if err := encoder.Encode(j.configMap()); err != nil {
			return nil, err
		}
	}
	if err := encoder.Encode(j.job()); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

const badName = "%s: give up to %d small letters, digits and hyphens, such as launch-test"

func (j *Job) validate() error {
	if len(j.Name) > maxJobName || !validJobName.MatchString(j.Name) {
		return fmt.Errorf(badName, "--name", maxJobName)
	}
	if len(j.Secret) > maxSecretName || !validSecretName.MatchString(j.Secret) {
		return fmt.Errorf(badName, "--secret", maxSecretName)
	}
	size := 0
	for _, content := range j.files {
		size += len(content)
	}
	if size > maxConfigMapBytes {
		return fmt.Errorf("the script, the files that it opens and the prompts come to %d KiB, "+
			"and a ConfigMap holds %d KiB; use a sample of the prompts", size>>10, maxConfigMapBytes>>10)
	}
	return j.validatePlacement()
}

func (j *Job) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": "fptload", "app.kubernetes.io/instance": j.Name}
}

func (j *Job) object(apiVersion, kind string) object {
	about := metadata{Name: j.Name, Namespace: j.Namespace, Labels: j.labels()}
	return object{APIVersion: apiVersion, Kind: kind, Metadata: about}
}

func (j *Job) configMap() configMap {
	files := configMap{
		object:     j.object("v1", "ConfigMap"),
		Data:       map[string]string{},
		BinaryData: map[string]string{},
	}
	for name, content := range j.files {
		if text := string(content); safeAsText(text) {
			files.Data[name] = text
		} else {
			files.BinaryData[name] = base64.StdEncoding.EncodeToString(content)
		}
	}
	return files
}

// safeAsText reports whether a file reaches a pod unchanged as YAML text. Control characters and a
// byte order mark do not, and white space at the start can be taken for YAML's own indentation.
func safeAsText(text string) bool {
	return plain.Text(text) == text && !strings.Contains(text, "\ufeff") && strings.TrimLeft(text, " \t\n") == text
}

func (j *Job) job() batchJob {
	return batchJob{
		object: j.object("batch/v1", "Job"),
		Spec: jobSpec{
			CompletionMode: "Indexed",
			Completions:    j.Shards,
			Parallelism:    j.Shards,
			// A lost shard is not run again, and does not end the others, as it would under backoffLimit.
			BackoffLimitPerIndex:  0,
			ActiveDeadlineSeconds: j.deadlineSeconds(jobGrace),
			Template:              podTemplate{Metadata: j.podMetadata(), Spec: j.pod()},
		},
	}
}

// podMetadata asks Istio and Linkerd for no sidecar. One would keep the Job from ending, and add to
// every timing.
func (j *Job) podMetadata() metadata {
	labels := j.labels()
	labels["sidecar.istio.io/inject"] = "false"
	return metadata{Labels: labels, Annotations: map[string]string{"linkerd.io/inject": "disabled"}}
}

func (j *Job) pod() podSpec {
	pod := podSpec{
		RestartPolicy:                "Never",
		AutomountServiceAccountToken: false,
		// With service links, a Service called fptload would fill the environment with FPTLOAD_ names.
		EnableServiceLinks: false,
		SecurityContext: podSecurity{
			RunAsNonRoot:   true,
			RunAsUser:      userID,
			RunAsGroup:     userID,
			FSGroup:        userID,
			SeccompProfile: seccompProfile{Type: "RuntimeDefault"},
		},
		Containers: []container{j.container()},
	}
	if j.Architecture != "" {
		pod.NodeSelector = map[string]string{"kubernetes.io/arch": j.Architecture}
	}
	j.place(&pod)
	pod.mount(workFolder, volume{EmptyDir: &struct{}{}})
	if len(j.files) > 0 {
		pod.mount(filesFolder, volume{ConfigMap: &configMapVolume{Name: j.Name}})
	}
	if len(j.secretFiles) > 0 {
		pod.mount(secretFolder, volume{Secret: &secretVolume{SecretName: j.Secret, Items: j.secretFiles}})
	}
	return pod
}

// mount adds a volume to the pod, and mounts it in the pod's only container.
func (p *podSpec) mount(folder string, v volume) {
	v.Name = path.Base(folder)
	p.Volumes = append(p.Volumes, v)
	mount := volumeMount{Name: v.Name, MountPath: folder, ReadOnly: folder != workFolder}
	p.Containers[0].VolumeMounts = append(p.Containers[0].VolumeMounts, mount)
}

func (j *Job) container() container {
	// With --exit-zero, a failed pod always means a lost shard, and never a missed threshold.
	args := []string{"run", fmt.Sprint("--shard=job/", j.Shards), "--json", "--exit-zero", "--no-record"}
	for _, arg := range j.Args {
		args = append(args, strings.ReplaceAll(arg, "$", "$$")) // Kubernetes would expand $(NAME)
	}
	return container{
		Name:       "fptload",
		Image:      j.Image,
		Args:       args,
		WorkingDir: workFolder,
		Env:        j.env,
		EnvFrom:    []envSource{{SecretRef: &secretRef{Name: j.Secret, Optional: true}}},
		Resources:  j.requests(),
		SecurityContext: containerSecurity{
			AllowPrivilegeEscalation: false,
			ReadOnlyRootFilesystem:   true,
			Capabilities:             capabilities{Drop: []string{"ALL"}},
		},
	}
}
