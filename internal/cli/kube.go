package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/base/plain"
	"fptload/internal/cli/project"
	"fptload/internal/job/kube"
	"fptload/internal/record"
)

type kubeFlags struct {
	runFlags
	job kube.Job
	// jobFlags are about the Job itself. The pods get all other flags.
	jobFlags *pflag.FlagSet
}

func newKubeCommand() *cobra.Command {
	var f kubeFlags
	cmd := &cobra.Command{
		Use:   "kube [SCRIPT|NAME] --shards N --image REF",
		Short: "Print a Kubernetes Job that shares a run among pods",
		Long: `Print a Kubernetes Indexed Job that shares a run among pods. It takes the flags of
fptload run, for the whole load. Headers and keys are never printed: the pods take
them from a Secret. The verdict comes from fptload merge, not from the Job.`,
		Example: `  fptload kube --shards 4 --image registry.example.com/fptload:1 --url https://agent.example.com/fpt \
    --rate 200 --duration 10m --max-turns 120000 | kubectl create -f -
  kubectl logs -l job-name=fptload --tail=-1 --ignore-errors | fptload merge -`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.print,
	}
	flags := pflag.NewFlagSet("job", pflag.ContinueOnError)
	f.jobFlags = flags
	flags.Var(countValue(&f.job.Shards, record.MaxShards), "shards", "how many pods share the load")
	flags.StringVar(&f.job.Image, "image", "",
		"the `reference` of an image whose entry point is fptload; fptload fake image makes one")
	flags.Var(choiceValue(&f.job.Architecture, "amd64", "arm64"), "arch",
		"the image's processor, to keep the pods on nodes that can run it")
	flags.StringVar(&f.job.Name, "name", "fptload", "the name of the Job and its ConfigMap")
	flags.StringVar(&f.job.Secret, "secret", "fptload", "the `name` of the Secret that holds "+headersVariable)
	flags.StringVar(&f.job.Namespace, "namespace", "", "the `name` of the namespace (default: kubectl's)")
	flags.StringVar(&f.job.PullSecret, "pull-secret", "", "the `name` of a Secret that lets the nodes pull the image")
	flags.StringVar(&f.job.CPU, "cpu", kube.DefaultCPU, "the `cores` that each pod requests")
	flags.StringVar(&f.job.Memory, "memory", kube.DefaultMemory, "the `size` of memory that each pod requests")
	flags.Var(durationValue(&f.job.Deadline, time.Second), "deadline", "end a pod that has run for this long")
	cmd.Flags().AddFlagSet(flags)
	f.addPlan(cmd)
	f.output.tags.add(cmd)
	return cmd
}

func (f *kubeFlags) print(cmd *cobra.Command, args []string) error {
	if f.job.Shards == 0 || strings.TrimSpace(f.job.Image) == "" {
		return usage(errors.New(
			"--shards and --image are needed, as in --shards 4 --image registry.example.com/fptload:1"))
	}
	// An empty namespace would put the load in whichever one kubectl last used.
	if cmd.Flags().Changed("namespace") && f.job.Namespace == "" {
		return usage(errors.New("--namespace is empty (is a variable not set?)"))
	}
	config, err := f.config(cmd, args)
	if err != nil {
		return err
	}
	run := kube.Run{Config: config, URLVariable: urlVariable, HeadersVariable: headersVariable}
	run.Flags = f.flagsOfRun(cmd)
	manifest, secretKeys, err := kube.Share(cmd.Context(), f.job, run)
	if err != nil {
		return err
	}
	if len(secretKeys) > 0 {
		if f.job.Namespace != "" {
			secretKeys = append(secretKeys, "--namespace="+f.job.Namespace)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "the pods need a Secret: kubectl create secret generic %s %s\n",
			f.job.Secret, plain.Line(strings.Join(secretKeys, " ")))
	}
	_, err = cmd.OutOrStdout().Write(manifest)
	return err
}

// flagsOfRun are the flags that the user gave, except those of the Job itself.
func (f *kubeFlags) flagsOfRun(cmd *cobra.Command) (flags []kube.Flag) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if f.jobFlags.Lookup(flag.Name) != nil || flag.Name == "config" {
			return
		}
		for _, value := range project.Values(flag) {
			flags = append(flags, kube.Flag{Name: flag.Name, Value: value})
		}
	})
	return flags
}
