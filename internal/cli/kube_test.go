package cli_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"fptload/internal/run/result"
	"fptload/internal/testkit"
)

const kubeSecret = "X-Key: only-in-the-secret"

// kubeFiles, kubeJob and kubePod are what these tests read of the manifest.
// The conformance module checks all of it against Kubernetes' own types.
type kubeFiles struct {
	Data       map[string]string
	BinaryData map[string]string `yaml:"binaryData"`
}

type kubeJob struct {
	Metadata struct{ Name string }
	Spec     struct {
		Completions, Parallelism int
		Template                 struct{ Spec kubePod }
	}
}

type kubePod struct {
	SecurityContext struct {
		RunAsUser int `yaml:"runAsUser"`
	} `yaml:"securityContext"`
	Containers []struct {
		Image      string
		Args       []string
		WorkingDir string `yaml:"workingDir"`
		Env        []struct {
			Name      string
			ValueFrom struct {
				Secret struct {
					Key      string
					Optional bool
				} `yaml:"secretKeyRef"`
			} `yaml:"valueFrom"`
		}
		VolumeMounts []struct {
			MountPath string `yaml:"mountPath"`
		} `yaml:"volumeMounts"`
	}
	Volumes []struct {
		ConfigMap *struct{} `yaml:"configMap"`
	}
}

var kubeProject = map[string]string{
	"chat.ts": `import { Agent, prompt } from 'k6/x/fptagent';
import { tail } from './lib.js';
export const options = { vus: 4, iterations: 7 };
export default function (): void { new Agent().conversation().send(prompt() + tail); }`,
	"lib.js":      "export const tail = open('tail.txt') + __ENV.PRICE;",
	"tail.txt":    " for ",
	"prompts.TXT": "\ufeff1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n",
}

// printJob runs `fptload kube` on kubeProject, and reads the manifest.
func printJob(t *testing.T, args ...string) (files kubeFiles, job kubeJob, out testkit.Result) {
	t.Helper()
	args = append([]string{"kube", "chat.ts", "--shards=3", "--prompts=prompts.TXT", "-H", kubeSecret}, args...)
	cmd := testkit.Command(t, args...)
	for name, text := range kubeProject {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out = testkit.Wait(t, cmd)
	documents := yaml.NewDecoder(strings.NewReader(out.Stdout))
	err := errors.Join(documents.Decode(&files), documents.Decode(&job))
	if out.Status != 0 || err != nil {
		t.Fatalf("status %d, %v: %s", out.Status, err, out.Stderr)
	}
	return files, job, out
}

func TestTheJobFollowsTheFlagsAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	const url = "http://127.0.0.1:1/fpt?key=only-in-the-secret"
	_, job, out := printJob(t, "--image=example/fptload:1", "--url="+url, "--name=launch")
	if job.Spec.Completions != 3 || job.Spec.Parallelism != 3 || job.Metadata.Name != "launch" {
		t.Errorf("want 3 pods of a Job called launch:\n%s", out.Stdout)
	}
	if strings.Contains(out.Stdout+out.Stderr, "only-in-the-secret") {
		t.Errorf("a secret is printed:\n%s%s", out.Stderr, out.Stdout)
	}
	env := job.Spec.Template.Spec.Containers[0].Env
	if len(env) != 2 || !strings.Contains(out.Stderr, "kubectl create secret") {
		t.Errorf("want the URL and the headers from a Secret:\n%s%s", out.Stderr, out.Stdout)
	}
	for _, variable := range env {
		if variable.ValueFrom.Secret.Optional {
			t.Errorf("a pod would start without %s", variable.Name)
		}
	}
}

func TestKubeRefusesWhatEveryPodWould(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"--max-turns 2000": {"--rate=10", "--duration=1h"},
		"at least 3":       {"--max-turns=2"},
		"agent_good":       {"--threshold=agent_god: rate>0"},
		"--name":           {"--name=My Test"},
		"--proxy":          {"--proxy=http://me:word@127.0.0.1:1"},
		"pods cannot":      {"--agent-cmd=true"},
		"a fake model":     {"--url=http://127.0.0.1:1", "--model=http://127.0.0.1:1"},
		"--image":          {"--image="},
		"smoke":            {"smok"},
	} {
		wantUsageError(t, want, append([]string{"kube", "--shards=3", "--image=i"}, args...)...)
	}
}

// podCommand is a `docker run` that stands in for Kubernetes. It takes the image, arguments,
// environment, user and mounts from the Job.
func podCommand(t *testing.T, job kubeJob, filesDir string, index int) *exec.Cmd {
	pod := job.Spec.Template.Spec
	container := pod.Containers[0]
	args := []string{
		"run", "--rm", "--network=host", "--read-only", "--cap-drop=ALL",
		fmt.Sprint("--user=", pod.SecurityContext.RunAsUser),
		"--workdir=" + container.WorkingDir,
		fmt.Sprint("--env=JOB_COMPLETION_INDEX=", index),
	}
	secret := map[string]string{"FPTLOAD_HEADERS": kubeSecret}
	for _, variable := range container.Env {
		args = append(args, "--env="+variable.Name+"="+secret[variable.ValueFrom.Secret.Key])
	}
	for i, mount := range container.VolumeMounts {
		if pod.Volumes[i].ConfigMap != nil {
			args = append(args, "--volume="+filesDir+":"+mount.MountPath+":ro")
		} else {
			args = append(args, "--tmpfs="+mount.MountPath+":mode=777")
		}
	}
	args = append(args, container.Image)
	expand := strings.NewReplacer("$$", "$", "$(JOB_COMPLETION_INDEX)", fmt.Sprint(index))
	for _, arg := range container.Args {
		args = append(args, expand.Replace(arg))
	}
	return exec.CommandContext(t.Context(), "docker", args...)
}

// unpack writes the ConfigMap's files into a new folder that the pod's user can read.
func (f kubeFiles) unpack(t *testing.T) string {
	dir := t.TempDir()
	errs := []error{os.Chmod(dir, 0o755)}
	for name, text := range f.Data {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	for name, encoded := range f.BinaryData {
		content, err := base64.StdEncoding.DecodeString(encoded)
		errs = append(errs, err, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheJobsPodsShareTheLoadAndTheirLogsMerge(t *testing.T) {
	needDocker(t)
	if out := testkit.Run(t, "fake", "image"); out.Status != 0 {
		t.Fatal(out.Stderr)
	}
	s := startStub(t, func(n int, w http.ResponseWriter, r *http.Request) {
		if "X-Key: "+r.Header.Get("X-Key") == kubeSecret {
			answerOK(n, w, r)
		}
	})
	const price = "$(JOB_COMPLETION_INDEX)"
	const goal = "agent_turns: count==7" // no shard meets it alone
	files, job, _ := printJob(t, "--image=fptload:local", "--url="+s.url, "-e", "PRICE="+price, "--threshold="+goal)
	dir := files.unpack(t)
	logs := make([]string, job.Spec.Completions)
	var pods sync.WaitGroup
	for i := range logs {
		pods.Go(func() {
			log, err := podCommand(t, job, dir, i).CombinedOutput()
			logs[i] = string(log)
			if err != nil {
				t.Errorf("pod %d: %v\n%s", i, err, log)
			}
		})
	}
	pods.Wait()

	var inputs []string
	for _, r := range s.seen() {
		inputs = append(inputs, strings.TrimSuffix(r.Input, " for "+price))
	}
	slices.Sort(inputs)
	if strings.Join(inputs, "") != "1234567" {
		t.Errorf("the agent saw %q", inputs)
	}
	merge := testkit.Command(t, "merge", "-", "--json")
	merge.Stdin = strings.NewReader(strings.Join(logs, ""))
	out := testkit.Wait(t, merge)
	run, err := result.Parse("stdout", out.Stdout)
	// The pods' runs are so short that they need not overlap.
	if err != nil || !passesButForOverlap(run) || run.Turns.Good != 7 || len(run.Sources) != 3 {
		t.Errorf("status %d, %v: %s%.1500s", out.Status, err, out.Stderr, out.Stdout)
	}
}
