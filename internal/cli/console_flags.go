package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/base/secret"
	"fptload/internal/console/adapter"
	"fptload/internal/console/browser"
	"fptload/internal/job/resilience/injection"
	"fptload/internal/target/stack"
	"fptload/internal/wire/client"
)

// consoleFlags put the user's own console in the place of the fake, in the experiments on a console.
type consoleFlags struct {
	adapter adapterFlags
	urls    []string
	calls   string
	image   stack.UserConsole
	args    string
	env     []string
}

func (f *consoleFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.image.Port = 8080
	flags.StringArrayVar(&f.urls, "console", nil,
		"the base `URL` of your own console, for the experiments on a console; repeat it for each instance")
	flags.StringVar(&f.calls, "console-calls", "",
		"the `address` that --console calls as its agent, such as 127.0.0.1:9000; the fault proxy listens there")
	flags.StringVar(&f.image.Image, "console-image", "",
		"an `image` of your own console, to run twice on PostgreSQL and Redis; implies --containers")
	flags.Var(countValue(&f.image.Port, math.MaxUint16), "console-port", "the port that --console-image listens on")
	flags.StringVar(&f.args, "console-args", "",
		"`words` to run --console-image with, such as 'serve --db ${DATABASE_URL}'")
	flags.StringArrayVar(&f.env, "console-env", nil,
		"`NAME=VALUE` for --console-image, such as 'PG=${DATABASE_URL}', or NAME to pass ours on; repeatable")
	f.adapter.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("console", "console-image", "bug")
	cmd.MarkFlagsMutuallyExclusive("console", "agent-image")
}

// apply fills in the console. Call it after the agent and the stack.
func (f *consoleFlags) apply(cmd *cobra.Command, opts *injection.Options) (err error) {
	if err := f.validate(cmd, opts); err != nil {
		return usage(err)
	}
	f.image.Args = strings.Fields(f.args)
	f.image.Env, err = parseEnvironment("--console-env", f.env)
	if err != nil {
		return usage(err)
	}
	for name, value := range f.image.Env {
		opts.Agent.Client.Masker.Add(secret.InPassed(name, value)...)
	}
	opts.Agent.Client.Masker.Add(secret.InText(f.args)...)
	opts.Agent.Stack.Images.Console = f.image
	opts.Agent.Containers = opts.Agent.Containers || f.image.Image != ""
	opts.Console.URLs = f.urls
	opts.Console.Calls = f.calls

	config, err := f.adapter.config(cmd)
	if err != nil || !anyChanged(cmd, "adapter", "env") {
		return err
	}
	// A login is told the console's URL when that is known. The console may log the tokens that it gives.
	config.Web = client.Config{URL: "http://127.0.0.1", Masker: opts.Agent.Client.Masker}
	opts.Console.Adapter, err = adapter.Load(cmd.Context(), config)
	return cmp.Or(cmd.Context().Err(), usage(err))
}

func (f *consoleFlags) validate(cmd *cobra.Command, opts *injection.Options) error {
	if err := refuseEmpty(cmd, "console-image", "console-calls"); err != nil {
		return err
	}
	for _, url := range f.urls {
		if err := browser.CheckBaseURL(url); err != nil {
			return fmt.Errorf("--console: %w", err)
		}
	}
	_, badAddress := netip.ParseAddrPort(f.calls)
	switch {
	case f.calls != "" && len(f.urls) == 0:
		return errors.New("--console-calls is the address that a --console calls; give that too")
	case f.calls != "" && badAddress != nil:
		return errors.New("--console-calls: give an IP address and a port, such as 127.0.0.1:9000")
	case f.image.Image == "" && anyChanged(cmd, "console-port", "console-args", "console-env"):
		return errors.New("--console-port, --console-args and --console-env describe a --console-image; give that too")
	case f.image.Image != "" && (opts.Agent.Client.URL != "" || opts.Agent.Command.Line != ""):
		return errors.New("--console-image calls an agent in a container; give --agent-image, or use the fake")
	case f.image.Image != "" && cmd.Flags().Changed("containers") && !opts.Agent.Containers:
		return errors.New("--console-image needs containers")
	case len(f.urls) > 0 && opts.Agent.Containers:
		return errors.New("a --console is no part of a stack; give --console-image, or leave out --containers")
	}
	return nil
}
