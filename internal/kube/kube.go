// Package kube words a sharded run as a Kubernetes Indexed Job. docs/scale-out.md is its manual.
package kube

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

const (
	filesFolder  = "/files"
	secretFolder = "/secret"
	workFolder   = "/data"
	user         = 65532
	// maxFiles is what Kubernetes allows a ConfigMap.
	maxFiles = 1 << 20
	// maxName leaves room for an index in a pod's host name.
	maxName = 57
)

// Job is a run to share out.
type Job struct {
	Name, Image, Secret string
	Shards              int
	// Args follow `fptload run`.
	Args []string

	files       map[string][]byte
	env         []core.EnvVar
	secretFiles []core.KeyToPath
}

// File puts a file in the ConfigMap, and gives its path in a pod.
func (j *Job) File(name string, content []byte) string {
	if j.files == nil {
		j.files = map[string][]byte{}
	}
	j.files[name] = content
	return path.Join(filesFolder, name)
}

// SecretFile mounts a key of the Secret, and gives its path in a pod.
func (j *Job) SecretFile(key string) string {
	j.secretFiles = append(j.secretFiles, core.KeyToPath{Key: key, Path: key})
	return path.Join(secretFolder, key)
}

// SecretVariable takes a variable from the Secret's key of that name. Without a required one no pod starts.
func (j *Job) SecretVariable(name string, required bool) {
	j.env = append(j.env, core.EnvVar{Name: name, ValueFrom: &core.EnvVarSource{
		SecretKeyRef: &core.SecretKeySelector{LocalObjectReference: core.LocalObjectReference{Name: j.Secret}, Key: name, Optional: new(!required)},
	}})
}

// Manifest is the YAML of the ConfigMap, if there are files, and the Job.
func (j *Job) Manifest() ([]byte, error) {
	for flag, name := range map[string]string{"--name": j.Name, "--secret": j.Secret} {
		if len(validation.IsDNS1123Subdomain(name)) > 0 || flag == "--name" && (len(name) > maxName || strings.Contains(name, ".")) {
			return nil, fmt.Errorf("%s: give up to %d small letters, digits and hyphens, such as launch-test", flag, maxName)
		}
	}
	job, err := yaml.Marshal(j.job())
	if err != nil || len(j.files) == 0 {
		return job, err
	}
	files, size := core.ConfigMap{
		TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: j.meta(),
		Data: map[string]string{}, BinaryData: map[string][]byte{},
	}, 0
	for name, content := range j.files {
		if size += len(content); utf8.Valid(content) && !bytes.ContainsAny(content, "\x00\r\ufeff\u0085") {
			files.Data[name] = string(content)
		} else {
			files.BinaryData[name] = content
		}
	}
	if size > maxFiles {
		return nil, fmt.Errorf("the script, the files that it opens and the prompts come to %d KiB, and a ConfigMap holds %d KiB; use a sample of the prompts", size>>10, maxFiles>>10)
	}
	text, err := yaml.Marshal(files)
	return slices.Concat(text, []byte("---\n"), job), err
}

func (j *Job) meta() meta.ObjectMeta {
	return meta.ObjectMeta{Name: j.Name, Labels: map[string]string{"app.kubernetes.io/name": "fptload", "app.kubernetes.io/instance": j.Name}}
}

func (j *Job) job() batch.Job {
	pod := core.PodSpec{
		RestartPolicy: core.RestartPolicyNever, AutomountServiceAccountToken: new(false),
		// Or a Service called fptload would fill the environment with FPTLOAD_ names.
		EnableServiceLinks: new(false),
		SecurityContext: &core.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(user)), RunAsGroup: new(int64(user)), FSGroup: new(int64(user)),
			SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []core.Container{j.container()},
	}
	mount := func(folder string, source core.VolumeSource) {
		name := path.Base(folder)
		pod.Volumes = append(pod.Volumes, core.Volume{Name: name, VolumeSource: source})
		pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, core.VolumeMount{Name: name, MountPath: folder, ReadOnly: folder != workFolder})
	}
	mount(workFolder, core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{}})
	if len(j.files) > 0 {
		mount(filesFolder, core.VolumeSource{ConfigMap: &core.ConfigMapVolumeSource{LocalObjectReference: core.LocalObjectReference{Name: j.Name}}})
	}
	if len(j.secretFiles) > 0 {
		mount(secretFolder, core.VolumeSource{Secret: &core.SecretVolumeSource{SecretName: j.Secret, Items: j.secretFiles}})
	}
	return batch.Job{
		TypeMeta: meta.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: j.meta(),
		Spec: batch.JobSpec{
			CompletionMode: new(batch.IndexedCompletion), Completions: new(int32(j.Shards)), Parallelism: new(int32(j.Shards)), BackoffLimit: new(int32(0)),
			Template: core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: j.meta().Labels}, Spec: pod},
		},
	}
}

func (j *Job) container() core.Container {
	// One failed pod ends the Job and deletes the others with their logs, so a missed threshold must not fail it.
	args := append([]string{"run", fmt.Sprint("--shard=job/", j.Shards), "--json", "--exit-zero", "--no-record"}, j.Args...)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "$", "$$") // Kubernetes would expand $(NAME)
	}
	return core.Container{
		Name: "fptload", Image: j.Image, Args: args, WorkingDir: workFolder, Env: j.env,
		EnvFrom: []core.EnvFromSource{{SecretRef: &core.SecretEnvSource{LocalObjectReference: core.LocalObjectReference{Name: j.Secret}, Optional: new(true)}}},
		// No CPU limit: throttling would add to every timing.
		Resources: core.ResourceRequirements{Requests: core.ResourceList{core.ResourceCPU: resource.MustParse("1"), core.ResourceMemory: resource.MustParse("512Mi")}},
		SecurityContext: &core.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &core.Capabilities{Drop: []core.Capability{"ALL"}},
		},
	}
}
