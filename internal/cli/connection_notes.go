package cli

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpproxy"

	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/wire/client"
)

// printConnectionNotes warns of settings that may not do what the user expects.
func printConnectionNotes(cmd *cobra.Command, config client.Config) {
	for _, note := range connectionNotes(config, cmd.Flags().Lookup("proxy") != nil) {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: "+plain.Line(note))
	}
}

func connectionNotes(config client.Config, hasProxyFlag bool) (notes []string) {
	notASCII := func(r rune) bool { return r > unicode.MaxASCII }
	for _, name := range slices.Sorted(maps.Keys(config.Header)) {
		if !secret.HarmlessHeader(name) && strings.ContainsFunc(strings.Join(config.Header[name], ""), notASCII) {
			notes = append(notes, "the value of "+name+" has a character that is not ASCII, "+
				"such as a curly quote or a long dash; it is sent as it is")
		}
	}
	base, err := client.ParseBase(config.URL)
	if err != nil {
		return notes
	}
	if len(config.Hosts) > 0 && config.Hosts[strings.ToLower(base.Hostname())] == nil {
		notes = append(notes, "--resolve does not name "+base.Hostname()+", the host of the URL")
	}
	if variable := proxyVariable(base); variable != "" && config.Proxy == nil {
		note := variable + " is set, but is not used, since a proxy changes the timings"
		if hasProxyFlag {
			note += "; to go through that proxy, give its URL with --proxy"
		}
		notes = append(notes, note)
	}
	return notes
}

// proxyVariable names the environment variable by which curl would reach base through a proxy, or "".
func proxyVariable(base *url.URL) string {
	forScheme := base.Scheme + "_proxy"
	for _, name := range []string{strings.ToUpper(forScheme), forScheme, "ALL_PROXY", "all_proxy"} {
		value := os.Getenv(name)
		settings := httpproxy.Config{
			HTTPProxy:  value,
			HTTPSProxy: value,
			NoProxy:    cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy")),
		}
		if proxy, _ := settings.ProxyFunc()(base); proxy != nil {
			return name
		}
	}
	return ""
}
