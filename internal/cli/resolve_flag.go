package cli

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"fptload/internal/wire/client"
)

const resolveName = "resolve"

// resolveFlag is --resolve, which gives names their addresses in place of DNS.
type resolveFlag struct {
	entries []string // as the user gave them
	hosts   map[string][]netip.Addr
}

func (f *resolveFlag) add(flags *pflag.FlagSet) {
	flags.Var(f, resolveName, "`HOST:ADDR[,ADDR…]` to connect to in place of what DNS says; repeatable")
}

func (f *resolveFlag) Type() string { return "stringArray" }

func (f *resolveFlag) String() string { return strings.Join(f.entries, " ") }

func (f *resolveFlag) Set(entry string) error {
	badForm := errors.New("write a name and its IP addresses, with no port, as in agent.example.com:10.0.0.5,10.0.0.6")
	name, list, _ := strings.Cut(entry, ":")
	host, err := client.HostName(strings.TrimSpace(name))
	if _, notAddress := netip.ParseAddr(host); err != nil || host == "" || notAddress == nil {
		return badForm
	}
	addrs := f.hosts[host]
	for text := range strings.SplitSeq(list, ",") {
		addr, err := netip.ParseAddr(strings.Trim(text, " []"))
		if err != nil {
			return badForm
		}
		if !slices.Contains(addrs, addr.Unmap()) {
			addrs = append(addrs, addr.Unmap())
		}
	}
	if f.hosts == nil {
		f.hosts = map[string][]netip.Addr{}
	}
	f.hosts[host] = addrs
	f.entries = append(f.entries, entry)
	return nil
}

// GetSlice implements pflag.SliceValue, by which a command passes a repeated flag on.
func (f *resolveFlag) GetSlice() []string { return f.entries }

// Append implements pflag.SliceValue.
func (f *resolveFlag) Append(entry string) error { return f.Set(entry) }

// Replace implements pflag.SliceValue.
func (f *resolveFlag) Replace(entries []string) (err error) {
	*f = resolveFlag{}
	for _, entry := range entries {
		err = errors.Join(err, f.Set(entry))
	}
	return err
}
