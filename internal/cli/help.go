package cli

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// firstFlags are the few that most people need, whichever command has them.
var firstFlags = []string{"agent-cmd", "url", "header", "config", "prompts", "users", "vus", "duration", "max-turns"}

// A flagGroup is a heading in the help, and the names of the flags under it.
type flagGroup struct {
	title string
	names *regexp.Regexp
}

func group(title string, names ...string) flagGroup {
	return flagGroup{title, regexp.MustCompile("^(" + strings.Join(names, "|") + ")$")}
}

// flagGroups are in the order of the help. A flag is in the first that matches it.
var flagGroups = []flagGroup{
	group("Most used", firstFlags...),
	group("Target", "agent-.*", "ready-timeout", "dependency", "write", "workspace-id", "user-id", "containers",
		".*image"),
	group("Model", "model.*", "fake-model", "fallback-answer"),
	group("Load", "rate", "arrivals", "iterations", "ramp-up", "stage", "graceful-stop", "think", "turns", "warmup",
		"prompt-column", "on-interrupt", "max-open", "seed", "env", "shard", "start-at",
		"soak.*", ".*-rate", "hold", "step-duration"),
	group("Limits", ".*-timeout", "max-.*", "profile", "bad-answer", "strict-egress", "threshold", "speed"),
	group("Connection", "http2", "no-reuse", "trace", "cacert", "cert", "key", "insecure", "resolve", "proxy",
		"source-addr"),
	group("Console", "console.*", "adapter", "bug"),
	group("Output", "out", "json", "tag", "dry-run", "metrics-listen", "no-record", "summary-export", "exit-zero",
		"quiet", "no-color"),
}

// groupHelp puts the flags of each command that tests an agent under headings.
func groupHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	const plain = "Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	for _, cmd := range root.Commands() {
		if cmd.Flags().Lookup("agent-cmd") != nil {
			cmd.SetUsageTemplate(strings.Replace(cmd.UsageTemplate(), plain, "{{groupedFlags .LocalFlags}}", 1))
		}
	}
}

func groupedFlags(all *pflag.FlagSet) string {
	// The flags in no group are the command's own. They come right after the most used ones.
	groups := slices.Insert(slices.Clone(flagGroups), 1, group("Flags", ""))
	sets := make([]pflag.FlagSet, len(groups))
	all.VisitAll(func(flag *pflag.Flag) {
		at := slices.IndexFunc(groups, func(g flagGroup) bool { return g.names.MatchString(flag.Name) })
		if at < 0 {
			at = 1
		}
		sets[at].AddFlag(flag)
	})
	var parts []string
	for i, g := range groups {
		if sets[i].HasAvailableFlags() {
			parts = append(parts, g.title+":\n"+strings.TrimRight(sets[i].FlagUsages(), "\n"))
		}
	}
	return strings.Join(parts, "\n\n")
}
