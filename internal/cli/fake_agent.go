package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"fptload/fakes/agent"
)

// modelURLVariable is read only on request, because on many machines it names a real model.
const modelURLVariable = "OPENAI_BASE_URL"

type fakeAgentFlags struct {
	config    agent.Config
	listen    string
	headers   []string
	https     serverTLSFlags
	grace     time.Duration
	list      bool
	recording string
}

func newFakeAgentCommand() *cobra.Command {
	f := fakeAgentFlags{config: agent.Config{TTL: 24 * time.Hour}, grace: 5 * time.Second}
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Start an agent that keeps the contract, or breaks it on request",
		Long: `Start an agent that keeps the contract, or breaks it on request. Its base URL is
the first line of stdout.

One request can choose behaviors too, in the header "X-Fake-Behavior: a,b=arg" or
with "[fake: a,b=arg]" in its input. GET /stats shows what the agent saw.`,
		Example: `  fptload fake agent --listen 127.0.0.1:8080
  fptload fake agent --behavior late-first-frame=12s@10% --workers 40
  fptload fake agent --list`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	listenFlag(cmd, &f.listen)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.config.Behaviors, "behavior", nil,
		"`NAME[=ARG][@SHARE]` to apply to all turns, or to a share of them; repeatable")
	flags.BoolVar(&f.list, "list", false, "list the behaviors")
	flags.StringArrayVarP(&f.headers, "header", "H", nil,
		"an agreed header, `'Name: value'`, or @FILE with one a line, to require; repeatable")
	flags.Uint64Var(&f.config.Seed, "seed", 0, "fixes the load model's draws and which turns a share hits")
	flags.Float64Var(&f.config.Speed, "speed", 1, "divides all of the agent's durations")
	flags.StringVar(&f.config.Think, "think", "200ms",
		"`time` before the first token: 200ms, 100ms..300ms, exp:200ms or lognormal:200ms")
	flags.StringVar(&f.config.TokenRate, "token-rate", "50",
		"a turn's `tokens` a second, in the same forms; a turn has 30")
	flags.IntVar(&f.config.Workers, "workers", 0, "turns that run at once (default: no pool)")
	flags.IntVar(&f.config.Queue, "queue", 0,
		"turns that may wait for a worker before the next gets 503; -1 for none (default 10000)")
	flags.StringVar(&f.config.Model, "model", "",
		"base `URL` of a fake model that writes the answers, or \"env\" for that in "+modelURLVariable)
	flags.BoolVar(&f.config.Steps, "steps", false, "with --model, ask a guardrail first, and offer a tool")
	flags.StringVar(&f.config.Service, "service", "",
		"base `URL` of a service for that tool, and for approvals, to call")
	flags.StringVar(&f.config.State, "state", "", "`file` that keeps context and finished runs across restarts")
	flags.Var(durationValue(&f.config.TTL, time.Millisecond), "ttl", "how long an idle thread keeps its context")
	flags.StringArrayVar(&f.config.AttachmentHosts, "attachment-host", nil,
		"a `host` whose https attachments are fetched, besides loopback; repeatable")
	f.https.add(cmd)
	flags.Var(durationValue(&f.grace, 0), "grace", "how long open turns may go on after a signal to stop")
	flags.StringVar(&f.recording, "replay", "", "play back this `file` of send --record, byte for byte and on time")
	return cmd
}

func (f *fakeAgentFlags) run(cmd *cobra.Command) (err error) {
	if f.list {
		_, err = fmt.Fprint(cmd.OutOrStdout(), agent.Behaviors())
		return err
	}
	if cmd.Flags().Changed("replay") {
		return f.replay(cmd)
	}
	if f.config.Model == "env" {
		f.config.Model = os.Getenv(modelURLVariable)
		if f.config.Model == "" {
			return usage(errors.New("--model env needs the model's URL in " + modelURLVariable + ", which is not set"))
		}
	}
	f.config.Header, err = parseHeaders(f.headers)
	if err != nil {
		return err
	}
	tlsConfig, err := f.https.config()
	if err != nil {
		return usage(err)
	}
	// Take the port first, so that a second agent started by mistake fails before it opens the state file.
	ln, err := listen(cmd.Context(), "--listen", f.listen)
	if err != nil {
		return err
	}
	defer ln.Close()
	scheme := "http"
	if tlsConfig != nil {
		scheme = "https"
		tlsConfig.NextProtos = []string{"h2", "http/1.1"}
		ln = tls.NewListener(ln, tlsConfig)
	}
	fake, err := agent.New(f.config)
	if err != nil {
		return usage(err)
	}
	printBaseURL(cmd, scheme, ln.Addr())
	err = serve(cmd.Context(), ln, fake, f.grace)
	return errors.Join(err, fake.Close())
}
