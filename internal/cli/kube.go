package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/client"
	"fptload/internal/engine"
	"fptload/internal/kube"
	"fptload/internal/plain"
	"fptload/internal/result"
	"fptload/internal/script"
)

type kubeFlags struct {
	runFlags
	job kube.Job
	// secretKeys are the arguments of `kubectl create secret` for what the pods cannot do without.
	secretKeys []string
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
  kubectl logs -l job-name=fptload --tail=-1 | fptload merge -`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.print,
	}
	flags := cmd.Flags()
	flags.Var(countValue(&f.job.Shards, result.MaxShards), "shards", "how many pods share the load")
	flags.StringVar(&f.job.Image, "image", "", "the `reference` of an image whose entry point is fptload; fptload fake image makes one")
	flags.StringVar(&f.job.Name, "name", "fptload", "the name of the Job and its ConfigMap")
	flags.StringVar(&f.job.Secret, "secret", "fptload", "the `name` of the Secret that holds "+headersVariable)
	f.addPlan(cmd)
	return cmd
}

func (f *kubeFlags) print(cmd *cobra.Command, args []string) error {
	if f.job.Shards == 0 || strings.TrimSpace(f.job.Image) == "" {
		return usage(errors.New("--shards and --image are needed, as in --shards 4 --image registry.example.com/fptload:1"))
	}
	s, fromFlags, err := f.readPlan(cmd, args)
	if err != nil {
		return err
	}
	agent, err := f.agent.config(cmd)
	if err != nil {
		return err
	}
	if err := f.rehearse(cmd, s, fromFlags, agent); err != nil {
		return err
	}
	f.addSecrets(cmd, agent)
	if err := f.addFiles(s); err != nil {
		return err
	}
	cmd.Flags().Visit(f.addFlag)
	manifest, err := f.job.Manifest()
	if err != nil {
		return usage(err)
	}
	if len(f.secretKeys) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "the pods need a Secret: kubectl create secret generic %s %s\n", f.job.Secret, plain.Line(strings.Join(f.secretKeys, " ")))
	}
	_, err = cmd.OutOrStdout().Write(manifest)
	return err
}

// rehearse finds now what every pod would exit 2 for. It sends nothing.
func (f *kubeFlags) rehearse(cmd *cobra.Command, s *script.Script, fromFlags bool, agent client.Config) error {
	if agent.Proxy != nil && agent.Proxy.User != nil {
		return usage(errors.New("--proxy holds a password, which would be printed in the Job; use a proxy that needs none"))
	}
	agent.URL = cmp.Or(agent.URL, "https://the-url-in-the-secret")
	target, err := client.New(agent)
	if err != nil {
		return err
	}
	config := engine.Config{Client: target, Warmup: f.warmup, MaxTurns: f.load.maxTurns}
	most, e := f.plan.MostTurns(config, freeTurns), engine.New(config)
	if s == nil {
		err = watchThresholds(e.Collector, f.thresholds)
	} else {
		var loads []script.Scenario
		loads, err = f.scenarios(cmd, s, fromFlags, &config)
		most, err = script.MostIterations(loads, freeTurns), cmp.Or(err, declareScript(e, s, f.thresholds))
	}
	f.shard.shard = result.Shard{Index: 1, Count: f.job.Shards}
	return cmp.Or(err, f.load.guard(&config, most), f.shard.apply(cmd, &config))
}

func (f *kubeFlags) addSecrets(cmd *cobra.Command, agent client.Config) {
	variable := func(name string, required bool) {
		if f.job.SecretVariable(name, required); required {
			f.secretKeys = append(f.secretKeys, fmt.Sprintf(`--from-literal=%s="$%[1]s"`, name))
		}
	}
	// Without a URL the pods must not start, or each would load its own fake agent and pass.
	if cmd.Flags().Changed("url") && !strings.ContainsAny(agent.URL, "@?") {
		f.job.Args = append(f.job.Args, "--url="+agent.URL)
	} else {
		variable(urlVariable, true)
	}
	variable(headersVariable, len(agent.Header) > 0)
}

func (f *kubeFlags) addFiles(s *script.Script) error {
	if s != nil {
		bundle, err := s.Bundle()
		if err != nil {
			return usage(err)
		}
		f.job.Args = append(f.job.Args, f.job.File("script.js", bundle))
	}
	if f.plan.Prompts == nil {
		return nil
	}
	content, err := os.ReadFile(f.script.prompts)
	f.job.Args = append(f.job.Args, "--prompts="+f.job.File("prompts"+strings.ToLower(filepath.Ext(f.script.prompts)), content))
	return usage(err)
}

// addFlag hands a flag on to the pods.
func (f *kubeFlags) addFlag(flag *pflag.Flag) {
	values := []string{flag.Value.String()}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		values = list.GetSlice()
	}
	switch flag.Name {
	case "shards", "image", "name", "secret", "url", "header", "prompts":
		return
	case "cacert", "cert", "key":
		key := flag.Name + ".pem"
		f.secretKeys = append(f.secretKeys, plain.Command("--from-file="+key+"="+values[0]))
		values[0] = f.job.SecretFile(key)
	}
	for _, value := range values {
		f.job.Args = append(f.job.Args, "--"+flag.Name+"="+value)
	}
}
