package cli

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/base/secret"
	"fptload/internal/target"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const urlVariable = "FPTLOAD_URL"

// agentFlags are the flags of every command that talks to an agent.
type agentFlags struct {
	settings client.Config
	tls      tlsFlags
	start    startFlags
	url      string
	headers  []string
	proxy    string
	resolve  resolveFlag
	noted    bool // the notes on these flags have been printed
	sources  []string
}

// add adds --url and --agent-cmd, and the flags that say how to reach the agent and judge its turns.
func (f *agentFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "url", "", "the agent's base `URL`, without /runs (or "+urlVariable+")")
	f.start.add(cmd)
	f.start.addImage(cmd)
	f.addWithoutURL(cmd)
}

// addWithoutURL is add for a command that names its agent by another flag.
func (f *agentFlags) addWithoutURL(cmd *cobra.Command) {
	s := &f.settings
	s.Limits = contract.DefaultLimits()
	s.Profile = contract.EOS
	flags := cmd.Flags()
	flags.Var(durationValue(&s.Limits.Connect, time.Microsecond), "connect-timeout",
		"time limit to connect, with TLS (L1)")
	flags.Var(durationValue(&s.Limits.TTFB, time.Microsecond), "ttfb-timeout", "time limit for the first frame (L2)")
	flags.Var(durationValue(&s.Limits.Idle, time.Microsecond), "idle-timeout",
		"time limit for a silence in the stream (L3)")
	flags.Var(durationValue(&s.Limits.Turn, time.Microsecond), "turn-timeout", "time limit for the whole turn (L4)")
	flags.Var(sizeValue(&s.Limits.FrameBytes), "max-frame-bytes", "size limit for one frame's data (L5)")
	flags.Var(sizeValue(&s.Limits.StreamBytes), "max-stream-bytes", "size limit for the decoded body (L6)")
	flags.Var(countValue(&s.Limits.Frames, math.MaxInt32), "max-frames", "the most frames in one turn (L7)")
	flags.Var(choiceValue(&s.Profile, contract.EOS, contract.Portal), "profile", "which console's rules to judge by")
	flags.Var(patternValue{&s.BadAnswer}, "bad-answer",
		"a turn whose answer matches this regular expression is not good, such as '(?i)xin lỗi|try again'")
	flags.BoolVar(&s.StrictEgress, "strict-egress", false,
		"refuse http and private addresses, as the Console does (E2)")
	flags.BoolVar(&s.HTTP2, "http2", false, "use HTTP/2 (without TLS on an http URL)")
	flags.BoolVar(&s.NoReuse, "no-reuse", false, "open a new connection for every turn")
	flags.BoolVar(&s.Trace, "trace", false, "send a W3C traceparent with each turn, and show its id in the results")
	flags.StringVar(&s.AgentID, "agent-id", client.DefaultAgentID, "the agentId to send")
	flags.StringVar(&s.WorkspaceID, "workspace-id", client.DefaultWorkspaceID, "the workspaceId to send")
	flags.StringVar(&s.UserID, "user-id", client.DefaultUserID,
		"the userId of every turn; empty leaves it out (under load, each user has their own by default)")
	f.tls.add(flags)
	f.resolve.add(flags)
	flags.StringArrayVarP(&f.headers, "header", "H", nil,
		"an agreed header, `'Name: value'`, or @FILE with one a line; repeatable (or "+headersVariable+")")
	flags.StringVar(&f.proxy, "proxy", "", "`URL` of an http, https or socks5 proxy")
	flags.StringSliceVar(&f.sources, "source-addr", nil,
		"local `addresses` to spread connections over, when ports run short")
}

// baseURL is from --url or FPTLOAD_URL, and empty if neither is there.
func (f *agentFlags) baseURL(cmd *cobra.Command) (string, error) {
	source := "--url"
	raw := f.url
	given := cmd.Flags().Changed("url")
	if !given && !cmd.Flags().Changed("agent-cmd") {
		source = urlVariable
		raw, given = os.LookupEnv(urlVariable)
	}
	if !given {
		return "", nil
	}
	// A missing CI secret must not turn into a green run on the fake agent.
	if strings.TrimSpace(raw) == "" {
		return "", usage(fmt.Errorf("%s is empty (is a secret not set?); "+
			"give a base URL such as https://agent.example.com/fpt", source))
	}
	if _, err := client.ParseBase(raw); err != nil {
		return "", usage(fmt.Errorf("%s: %w", source, err))
	}
	return raw, nil
}

// config is the client's configuration. Its URL is empty when the user gave none.
func (f *agentFlags) config(cmd *cobra.Command) (config client.Config, err error) {
	config = f.settings
	if cmd.Flags().Lookup("url") != nil {
		config.URL, err = f.baseURL(cmd)
		if err != nil {
			return config, err
		}
	}
	config.Header, err = agreedHeaders(f.headers)
	if err != nil {
		return config, err
	}
	config.TLS, err = f.tls.config()
	if err != nil {
		return config, usage(err)
	}
	if cmd.Flags().Changed("proxy") {
		config.Proxy, err = parseProxy(f.proxy)
		if err != nil {
			return config, usage(err)
		}
	}
	for _, source := range f.sources {
		addr, err := netip.ParseAddr(strings.TrimSpace(source))
		if err != nil {
			return config, usage(fmt.Errorf("--source-addr: %q is not an IP address; "+
				"give this machine's, such as 127.0.0.2,127.0.0.3", source))
		}
		config.Sources = append(config.Sources, addr)
	}
	config.Hosts = f.resolve.hosts
	if !f.noted {
		f.noted = true
		printConnectionNotes(cmd, config)
	}
	return config, nil
}

func parseProxy(text string) (*url.URL, error) {
	schemes := []string{"http", "https", "socks5", "socks5h"}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Hostname() == "" || !slices.Contains(schemes, proxy.Scheme) {
		return nil, errors.New("--proxy: give a URL such as http://proxy.example.com:3128 or socks5://127.0.0.1:1080")
	}
	return proxy, nil
}

// target is the agent that the flags name, or else the built-in fake.
func (f *agentFlags) target(cmd *cobra.Command) (spec target.Spec, err error) {
	spec.Client, err = f.config(cmd)
	if err != nil {
		return spec, err
	}
	if err := f.start.apply(cmd, &spec); err != nil {
		return spec, usage(err)
	}
	spec.Warn = func(text string) { warn(cmd.ErrOrStderr(), text) }

	spec.Client.Masker = spec.Masker()
	variables, _ := cmd.Flags().GetStringArray("env") // a command with no script has none
	spec.Client.Masker.Add(secret.InEnvironment(variables)...)
	if file := projectOf(cmd); file != nil {
		spec.Client.Masker.Add(file.Secrets...)
	}
	return spec, nil
}

// requireTarget is the agent that the flags name. It is an error if they name none.
func (f *agentFlags) requireTarget(cmd *cobra.Command) (target.Spec, error) {
	spec, err := f.target(cmd)
	if err == nil && spec.Kind() == target.Fake {
		err = usage(errors.New("--url is needed (or " + urlVariable + "): " +
			"the agent's base URL, such as https://agent.example.com/fpt; or start the agent with --agent-cmd"))
	}
	return spec, err
}
