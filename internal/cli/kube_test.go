package cli_test

import (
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

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"fptload/internal/result"
	"fptload/internal/testkit"
)

const kubeSecret = "X-Key: only-in-the-secret"

// printJob runs `fptload kube` beside a script with an import, and reads its output strictly as the API's types.
func printJob(t *testing.T, args ...string) (files core.ConfigMap, job batch.Job, out testkit.Result) {
	t.Helper()
	cmd := testkit.Command(t, append([]string{"kube", "chat.ts", "--shards=3", "--prompts=prompts.TXT", "-H", kubeSecret}, args...)...)
	for name, text := range map[string]string{
		"chat.ts": `import { Agent, prompt } from 'k6/x/fptagent';
import { tail } from './lib.js';
export const options = { vus: 4, iterations: 7 };
export default function (): void { new Agent().conversation().send(prompt() + tail); }`,
		"lib.js": "export const tail = open('tail.txt') + __ENV.PRICE;", "tail.txt": " for ", "prompts.TXT": "\ufeff1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n",
	} {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out = testkit.Wait(t, cmd)
	first, second, _ := strings.Cut(out.Stdout, "\n---\n")
	if err, jobErr := yaml.UnmarshalStrict([]byte(first), &files), yaml.UnmarshalStrict([]byte(second), &job); out.Status != 0 || err != nil || jobErr != nil {
		t.Fatalf("status %d, %v, %v: %s", out.Status, err, jobErr, out.Stderr)
	}
	return files, job, out
}

func TestTheJobNeverRestartsAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	_, job, out := printJob(t, "--image=example/fptload:1", "--url=http://127.0.0.1:1/fpt?key=only-in-the-secret", "--name=launch")
	spec, pod := job.Spec, job.Spec.Template.Spec
	if *spec.CompletionMode != batch.IndexedCompletion || *spec.Completions != 3 || *spec.Parallelism != 3 || *spec.BackoffLimit != 0 ||
		pod.RestartPolicy != core.RestartPolicyNever || !*pod.SecurityContext.RunAsNonRoot || job.Name != "launch" {
		t.Errorf("%s", out.Stdout)
	}
	if strings.Contains(out.Stdout+out.Stderr, "only-in-the-secret") || !strings.Contains(out.Stderr, "kubectl create secret") || len(pod.Containers[0].Env) != 2 {
		t.Errorf("%s%s", out.Stderr, out.Stdout)
	}
	for _, variable := range pod.Containers[0].Env {
		if *variable.ValueFrom.SecretKeyRef.Optional {
			t.Errorf("a pod would start without %s", variable.Name)
		}
	}
}

func TestKubeRefusesWhatEveryPodWould(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"--max-turns 2000": {"--rate=10", "--duration=1h"}, "at least 3": {"--max-turns=2"}, "agent_good": {"--threshold=agent_god: rate>0"},
		"--name": {"--name=My Test"}, "--proxy": {"--proxy=http://me:word@127.0.0.1:1"}, "--image": {"--image="}, "smoke": {"smok"},
	} {
		if out := testkit.Run(t, append([]string{"kube", "--shards=3", "--image=i"}, args...)...); out.Status != 2 || !strings.Contains(out.Stderr, want) || out.Stdout != "" {
			t.Errorf("%v: status %d: %s", args, out.Status, out.Stderr)
		}
	}
}

// podOf is the `docker run` that stands in for the kubelet: the Job's own image, arguments, environment, user and mounts.
func podOf(t *testing.T, job batch.Job, files string, index int) *exec.Cmd {
	pod := job.Spec.Template.Spec
	c := pod.Containers[0]
	args := []string{
		"run", "--rm", "--network=host", "--read-only", "--cap-drop=ALL", fmt.Sprint("--user=", *pod.SecurityContext.RunAsUser),
		"--workdir=" + c.WorkingDir, fmt.Sprint("--env=JOB_COMPLETION_INDEX=", index),
	}
	for _, variable := range c.Env {
		args = append(args, "--env="+variable.Name+"="+map[string]string{"FPTLOAD_HEADERS": kubeSecret}[variable.ValueFrom.SecretKeyRef.Key])
	}
	for i, mount := range c.VolumeMounts {
		if pod.Volumes[i].ConfigMap != nil {
			args = append(args, "--volume="+files+":"+mount.MountPath+":ro")
		} else {
			args = append(args, "--tmpfs="+mount.MountPath+":mode=777")
		}
	}
	args = append(args, c.Image)
	for _, arg := range c.Args {
		args = append(args, strings.NewReplacer("$$", "$", "$(JOB_COMPLETION_INDEX)", fmt.Sprint(index)).Replace(arg))
	}
	return exec.CommandContext(t.Context(), "docker", args...)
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
	// No shard meets this goal alone.
	files, job, _ := printJob(t, "--image=fptload:local", "--url="+s.url, "-e", "PRICE="+price, "--threshold=agent_turns: count==7")
	dir := t.TempDir()
	for name, text := range files.Data {
		files.BinaryData[name] = []byte(text)
	}
	for name, content := range files.BinaryData {
		if err := errors.Join(os.WriteFile(filepath.Join(dir, name), content, 0o644), os.Chmod(dir, 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	logs := make([]string, *job.Spec.Completions)
	var pods sync.WaitGroup
	for i := range logs {
		pods.Go(func() {
			log, err := podOf(t, job, dir, i).CombinedOutput()
			if logs[i] = string(log); err != nil {
				t.Errorf("pod %d: %v\n%s", i, err, log)
			}
		})
	}
	pods.Wait()

	var inputs []string
	for _, r := range s.seen() {
		inputs = append(inputs, strings.TrimSuffix(r.Input, " for "+price))
	}
	if slices.Sort(inputs); strings.Join(inputs, "") != "1234567" {
		t.Errorf("the agent saw %q", inputs)
	}
	merge := testkit.Command(t, "merge", "-", "--json")
	merge.Stdin = strings.NewReader(strings.Join(logs, ""))
	out := testkit.Wait(t, merge)
	if run, err := result.Parse("stdout", out.Stdout); err != nil || out.Status != 0 || run.Turns.Good != 7 || len(run.Sources) != 3 {
		t.Errorf("status %d, %v: %s%.1500s", out.Status, err, out.Stderr, out.Stdout)
	}
}
