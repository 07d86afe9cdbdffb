package kube

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

// This file says where the pods run, what they ask for, and for how long.

// The requests of a pod, unless the user gives others.
const (
	DefaultCPU    = "1"
	DefaultMemory = "512Mi"
)

const (
	maxNamespace = 63
	// jobGrace is how much longer than a pod's deadline the Job may last. A pod that meets its own
	// deadline prints its summary and stays. The Job's deadline deletes running pods with their logs,
	// so it is only for pods that started late or never.
	jobGrace = 5 * time.Minute
)

// These are the usual forms of a quantity. Kubernetes also takes "512m" of memory, as half a byte.
var (
	validCPU    = regexp.MustCompile(`^(\d{1,4}(\.\d{1,3})?|\d{1,7}m)$`)
	validMemory = regexp.MustCompile(`^\d{1,7}(\.\d{1,3})?[MG]i?$`)
)

func (j *Job) validatePlacement() error {
	isQuantity := func(form *regexp.Regexp, text string) bool {
		return text == "" || form.MatchString(text) && strings.ContainsAny(text, "123456789")
	}
	switch {
	case j.Namespace != "" && (len(j.Namespace) > maxNamespace || !validJobName.MatchString(j.Namespace)):
		return fmt.Errorf(badName, "--namespace", maxNamespace)
	case j.PullSecret != "" && (len(j.PullSecret) > maxSecretName || !validSecretName.MatchString(j.PullSecret)):
		return fmt.Errorf(badName, "--pull-secret", maxSecretName)
	case !isQuantity(validCPU, j.CPU):
		return errors.New("--cpu: give cores as Kubernetes writes them, such as 2, 0.5 or 500m")
	case !isQuantity(validMemory, j.Memory):
		return errors.New("--memory: give a size as Kubernetes writes it, such as 512Mi or 2Gi")
	case j.Deadline.Seconds() > math.MaxInt32:
		return errors.New("--deadline is longer than Kubernetes allows")
	}
	return nil
}

// requests has no limit beside it, because throttling would add to every timing.
func (j *Job) requests() resources {
	return resources{Requests: map[string]string{
		"cpu":    cmp.Or(j.CPU, DefaultCPU),
		"memory": cmp.Or(j.Memory, DefaultMemory),
	}}
}

// deadlineSeconds is the deadline with more time added, or 0 if there is none.
func (j *Job) deadlineSeconds(more time.Duration) int64 {
	if j.Deadline == 0 {
		return 0
	}
	return int64(math.Ceil((j.Deadline + more).Seconds()))
}

func (j *Job) place(pod *podSpec) {
	pod.ActiveDeadlineSeconds = j.deadlineSeconds(0)
	if j.PullSecret != "" {
		pod.ImagePullSecrets = []nameRef{{Name: j.PullSecret}}
	}
	// Pods on one node share its network and its ports. But on a small cluster that is better than no run.
	pod.TopologySpreadConstraints = []spreadConstraint{{
		MaxSkew:           1,
		TopologyKey:       "kubernetes.io/hostname",
		WhenUnsatisfiable: "ScheduleAnyway",
		LabelSelector:     labelSelector{MatchLabels: j.labels()},
	}}
}
