package cli

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"fptload/chaos/fault"
	"fptload/chaos/proxy"
	"fptload/internal/base/plain"
	"fptload/internal/wire/client"
)

type fakeProxyFlags struct {
	upstream        agentFlags // only its URL, TLS and --resolve
	listen, control string
	faults, headers []string
	https           serverTLSFlags
	seed            uint64
	list            bool
}

func newFakeProxyCommand() *cobra.Command {
	var f fakeProxyFlags
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Start a proxy that injects faults, to put between a console and an agent",
		Long: `Start a proxy that injects faults, to put between a console and an agent. Its base
URL is the first line of stdout, and that of --control the second.

A fault is NAME[=VALUE][,SETTING=VALUE]…; --list shows them. Most also take
share=30% (of the requests), first=N (only so many) and path=/runs.`,
		Example: `  fptload fake proxy --url https://agent.example.com/fpt \
    --fault latency=2s,jitter=500ms --fault reset,share=5%
  fptload fake proxy --listen 127.0.0.1:8081 --url http://127.0.0.1:8080 --control 127.0.0.1:8082
  fptload fake proxy --list`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	listenFlag(cmd, &f.listen)
	flags := cmd.Flags()
	flags.StringVar(&f.upstream.url, "url", "", "the base `URL` to pass requests to (or "+urlVariable+")")
	flags.StringArrayVar(&f.faults, "fault", nil, "a fault's `SPEC`, active from the start; repeatable")
	flags.BoolVar(&f.list, "list", false, "list the faults, with their settings at their defaults")
	flags.StringVar(&f.control, "control", "",
		"`address` on which to serve /faults and /metrics, with no authentication (default: none)")
	flags.Uint64Var(&f.seed, "seed", 0, "fixes which requests a share hits (default: a new one, printed)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil,
		"a header, `'Name: value'`, to set on every request; repeatable")
	f.https.add(cmd)
	f.upstream.tls.add(flags)
	f.upstream.resolve.add(flags)
	return cmd
}

func (f *fakeProxyFlags) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if f.list {
		_, err := fmt.Fprint(cmd.OutOrStdout(), fault.Help())
		return err
	}
	config, err := f.config(cmd)
	if err != nil {
		return err
	}
	ln, err := listen(ctx, "--listen", f.listen)
	if err != nil {
		return err
	}
	config.Listener = ln.(*net.TCPListener)
	running, err := proxy.Start(config, f.faults...)
	if err != nil {
		return usage(fmt.Errorf("--fault: %w", err))
	}
	defer running.Close()
	var control net.Listener
	if f.control != "" {
		control, err = listen(ctx, "--control", f.control)
		if err != nil {
			return err
		}
	}
	fmt.Fprintln(cmd.OutOrStdout(), running.URL())
	fmt.Fprintf(cmd.ErrOrStderr(), "passing requests to %s, with %d faults (seed %d)\n",
		plain.Line(config.Upstream.Host), len(f.faults), config.Seed)
	if control == nil {
		<-ctx.Done()
		return nil
	}
	printBaseURL(cmd, "http", control.Addr())
	return serve(ctx, control, running.Control(), time.Second)
}

func (f *fakeProxyFlags) config(cmd *cobra.Command) (config proxy.Config, err error) {
	raw, err := f.upstream.baseURL(cmd)
	if err != nil {
		return config, err
	}
	config.Upstream, err = client.ParseBase(raw)
	if err != nil {
		return config, usage(errors.New(
			"--url is needed: the base URL to pass requests to, such as https://agent.example.com/fpt"))
	}
	config.Header, err = parseHeaders(f.headers)
	if err != nil {
		return config, err
	}
	config.UpstreamTLS, err = f.upstream.tls.config()
	if err != nil {
		return config, usage(err)
	}
	config.ListenTLS, err = f.https.config()
	if err != nil {
		return config, usage(err)
	}
	config.Hosts = f.upstream.resolve.hosts
	printConnectionNotes(cmd, client.Config{URL: raw, Header: config.Header, Hosts: config.Hosts})
	config.Seed = seedOrNew(cmd, f.seed)
	config.OnError = func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), plain.Line(err.Error())) }
	return config, nil
}
