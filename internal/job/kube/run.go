package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/job/workload"
	"fptload/internal/record"
)

// Run is the `fptload run` that the pods of a Job share.
type Run struct {
	workload.Config
	// Flags are those that the user gave for the run, by name, in order.
	Flags []Flag
	// URLVariable and HeadersVariable name the keys of the Secret that hold the URL and the headers.
	URLVariable, HeadersVariable string
}

// Flag is one value of a flag.
type Flag struct{ Name, Value string }

// Share gives the manifest of a Job that shares run among its pods. secretKeys are the arguments
// of `kubectl create secret` for what the pods cannot do without.
func Share(ctx context.Context, j Job, run Run) (manifest []byte, secretKeys []string, err error) {
	if err := validate(ctx, run.Config, &j); err != nil {
		return nil, nil, err
	}
	b := builder{job: &j}
	agent := run.Target.Client
	// Without a URL the pods must not start, or each would load its own fake agent and pass.
	urlIsPublic := !strings.ContainsAny(agent.URL, "@?") && run.hasFlag("url")
	if urlIsPublic {
		j.Args = append(j.Args, "--url="+agent.URL)
	} else {
		b.variable(run.URLVariable, true)
	}
	b.variable(run.HeadersVariable, len(agent.Header) > 0)
	if s := run.Workload.Script; s != nil {
		bundle, err := s.Bundle()
		if err != nil {
			return nil, nil, input.Bad(err)
		}
		j.Args = append(j.Args, j.File("script.js", bundle))
	}
	for _, flag := range run.Flags {
		if err := b.flag(flag); err != nil {
			return nil, nil, input.Bad(err)
		}
	}
	manifest, err = j.Manifest()
	return manifest, b.secretKeys, input.Bad(err)
}

func (r *Run) hasFlag(name string) bool {
	return slices.ContainsFunc(r.Flags, func(f Flag) bool { return f.Name == name })
}

// validate prepares the first shard, to find now any bad input that would stop every pod. It sends nothing.
func validate(ctx context.Context, config workload.Config, j *Job) error {
	agent := &config.Target.Client
	if agent.Proxy != nil && agent.Proxy.User != nil {
		const why = "--proxy holds a password, which would be printed in the Job; use a proxy that needs none"
		return input.Bad(errors.New(why))
	}
	if config.Target.Command.Line != "" || config.Target.HasModel() {
		const why = "pods cannot share --agent-cmd or a fake model; deploy the agent, and give only its --url"
		return input.Bad(errors.New(why))
	}
	agent.URL = cmp.Or(agent.URL, "https://the-url-in-the-secret")
	config.Engine.Shard = record.Shard{Index: 1, Count: j.Shards}
	first, err := workload.Prepare(ctx, config)
	if err != nil {
		return err
	}
	defer first.Close()
	cost := first.Describe().Cost
	if j.Deadline > 0 && j.Deadline <= cost.Duration && !cost.DurationGuessed {
		const format = "--deadline %v would end the pods before their plan, which takes %v; allow more"
		return input.Bad(fmt.Errorf(format, j.Deadline, cost.Duration.Round(time.Second)))
	}
	return nil
}

type builder struct {
	job        *Job
	secretKeys []string
}

func (b *builder) variable(name string, required bool) {
	b.job.SecretVariable(name, required)
	if required {
		b.secretKeys = append(b.secretKeys, fmt.Sprintf(`--from-literal=%s="$%[1]s"`, name))
	}
}

// flag hands a flag on to the pods, with the file that it names.
func (b *builder) flag(f Flag) error {
	switch f.Name {
	case "url", "header":
		return nil
	case "env":
		// A script's __ENV also holds the pod's environment, so a secret can come from there.
		if name, value, _ := strings.Cut(f.Value, "="); len(secret.InVariable(name, value)) > 0 {
			b.variable(name, true)
			return nil
		}
	case "prompts":
		content, err := os.ReadFile(f.Value)
		if err != nil {
			return err
		}
		f.Value = b.job.File("prompts"+strings.ToLower(filepath.Ext(f.Value)), content)
	case "cacert", "cert", "key":
		key := f.Name + ".pem"
		b.secretKeys = append(b.secretKeys, plain.Command("--from-file="+key+"="+f.Value))
		f.Value = b.job.SecretFile(key)
	}
	b.job.Args = append(b.job.Args, "--"+f.Name+"="+f.Value)
	return nil
}
