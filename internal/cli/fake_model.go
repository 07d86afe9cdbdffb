package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"fptload/fakes/model"
	"fptload/internal/target/rules"
)

// modelTokenVariable holds the token of the model's control routes. It is not a flag, because
// other users of a machine can read a command line.
const modelTokenVariable = "FPTLOAD_MODEL_TOKEN"

// modelFlags describe a fake model, for `fake model` and for the commands that start one.
type modelFlags struct {
	config model.Config
	rules  rulesFlag
	names  []string
}

// add adds the flags, each with prefix before its name: "" or "model-".
func (f *modelFlags) add(flags *pflag.FlagSet, prefix string) {
	name := func(flag string) string {
		f.names = append(f.names, prefix+flag)
		return prefix + flag
	}
	c := &f.config
	c.Tokens = 100
	flags.StringVar(&c.FirstToken, name("first-token"), "lognormal:800ms",
		"`time` before the model's first token: 800ms, 500ms..2s, exp:800ms or lognormal:800ms")
	flags.Var(countValue(&c.Tokens, 100_000), name("tokens"), "tokens in an answer of the model")
	flags.StringVar(&c.TokenRate, name("token-rate"), "50",
		"the model's `tokens` a second: 50, 40..60, exp:50 or lognormal:50")
	flags.StringSliceVar(&c.Tools, name("tool"), nil,
		"the `name` of a tool that the model may call, which your agent then really runs; repeatable")
	flags.StringVar(&c.ToolShare, name("tool-share"), "",
		"`share` of the turns that call a named tool, or with none named, the first one offered "+
			"(default: 100% with a named tool, else 0%)")
	flags.IntVar(&c.RPM, name("rpm"), 0, "the model's quota of requests a minute (default: none)")
	flags.IntVar(&c.TPM, name("tpm"), 0, "the model's quota of tokens a minute (default: none)")
	flags.StringArrayVar(&c.Faults, name("fault"), nil,
		"a fault of the model, as `SPEC`, active from the start; repeatable")
	flags.StringVar(&c.Upstream, name("upstream"), "",
		"base `URL` of a real model to pass the calls to; they are still counted and faulted")
	c.ContextWindow = model.DefaultContextWindow
	flags.Var(countValue(&c.ContextWindow, math.MaxInt32), name("context-window"), "the most tokens of a request")
	c.PrefillRate = model.DefaultPrefillRate
	flags.Var(countValue(&c.PrefillRate, math.MaxInt32), name("prefill-rate"),
		"tokens of a request that the model reads in a second, before its first token")
	flags.Var(countValue(&c.Dimensions, math.MaxInt32), name("dimensions"),
		"the size of an embedding, unless its request gives one (default: the provider's)")
	flags.Var(&f.rules, name("rules"), "a YAML `file` of rules that say what the model answers")
}

// changed returns the name of the first of these flags that was given, or "".
func (f *modelFlags) changed(flags *pflag.FlagSet) string {
	for _, name := range f.names {
		if flags.Changed(name) {
			return name
		}
	}
	return ""
}

type fakeModelFlags struct {
	modelFlags
	listen string
	list   bool
}

func newFakeModelCommand() *cobra.Command {
	var f fakeModelFlags
	cmd := &cobra.Command{
		Use:   "model",
		Short: "Start a model for your agent to call, which costs nothing and fails on request",
		Long: `Start a model for your agent to call, which costs nothing and fails on request. It
speaks the APIs of OpenAI, Anthropic and Gemini. Its root URL is the first line of
stdout: give the agent that URL, with /v1 for OpenAI, and any key.

A fault is NAME[=VALUE][,SETTING=VALUE]…; --list shows them. Each also takes
share=30% (of the calls), first=N (only so many) and per-turn=N.

The routes under /control/ switch faults and show the calls. They answer only on
loopback, or to callers that have the token in ` + modelTokenVariable + `.`,
		Example: `  fptload fake model --listen 127.0.0.1:9000
  fptload fake model --first-token 500ms..4s --rpm 300 --fault error=503,share=5%
  fptload fake model --list`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	listenFlag(cmd, &f.listen)
	flags := cmd.Flags()
	f.add(flags, "")
	flags.BoolVar(&f.list, "list", false, "list the faults, with their settings at their defaults")
	flags.Uint64Var(&f.config.Seed, "seed", 0, "fixes the draws of times and words, and which calls a share hits")
	flags.Float64Var(&f.config.Speed, "speed", 1, "divides the model's own times, and the quotas' minute")
	return cmd
}

func (f *fakeModelFlags) run(cmd *cobra.Command) error {
	if f.list {
		_, err := fmt.Fprint(cmd.OutOrStdout(), model.Faults())
		return err
	}
	f.config.Token = os.Getenv(modelTokenVariable)
	f.config.Rules = f.rules.list.ForModel()
	fake, err := model.New(f.config)
	if err != nil {
		return usage(err)
	}
	ln, err := listen(cmd.Context(), "--listen", f.listen)
	if err != nil {
		return err
	}
	printBaseURL(cmd, "http", ln.Addr())
	err = serve(cmd.Context(), ln, fake, time.Second)
	return errors.Join(err, fake.Close())
}

// rulesFlag is a file of rules. In the project file, the rules may stand in its place.
type rulesFlag struct {
	path string
	list rules.List
}

func (f *rulesFlag) Type() string   { return "string" }
func (f *rulesFlag) String() string { return f.path }

func (f *rulesFlag) Set(path string) (err error) {
	f.path = path
	f.list, err = rules.Read(path)
	return err
}

// SetInline implements project.Inline.
func (f *rulesFlag) SetInline(file string, content *yaml.Node) (err error) {
	f.list, err = rules.Parse(file, content)
	return err
}
