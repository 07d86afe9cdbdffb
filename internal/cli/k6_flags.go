package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/script"
)

// This file lets a CI line that was written for k6 mean the same here: its flags, and its K6_ variables.

type optionKind string

const (
	aSwitch optionKind = "bool"
	aNumber optionKind = "int"
	aText   optionKind = "string"
	aList   optionKind = "strings"
)

// k6Options are the flags that each set one of a script's options. The script's reader checks the value,
// and refuses an option that we lack.
var k6Options = []struct {
	flag, option string
	kind         optionKind
}{
	{"batch", "batch", aNumber},
	{"batch-per-host", "batchPerHost", aNumber},
	{"blacklist-ips", "blacklistIPs", aList},
	{"block-hostnames", "blockHostnames", aList},
	{"discard-response-bodies", "discardResponseBodies", aSwitch},
	{"execution-segment", "executionSegment", aText},
	{"insecure-skip-tls-verify", "insecureSkipTLSVerify", aSwitch},
	{"local-ips", "localIPs", aText},
	{"max-redirects", "maxRedirects", aNumber},
	{"min-iteration-duration", "minIterationDuration", aText},
	{"no-connection-reuse", "noConnectionReuse", aSwitch},
	{"no-cookies-reset", "noCookiesReset", aSwitch},
	{"no-setup", "noSetup", aSwitch},
	{"no-teardown", "noTeardown", aSwitch},
	{"no-thresholds", "noThresholds", aSwitch},
	{"no-vu-connection-reuse", "noVUConnectionReuse", aSwitch},
	{"paused", "paused", aSwitch},
	{"rps", "rps", aNumber},
	{"setup-timeout", "setupTimeout", aText},
	{"summary-time-unit", "summaryTimeUnit", aText},
	{"summary-trend-stats", "summaryTrendStats", aList},
	{"teardown-timeout", "teardownTimeout", aText},
	{"throw", "throw", aSwitch},
	{"user-agent", "userAgent", aText},
}

// harmlessK6Flags change neither the load nor the verdict, and do nothing here.
var harmlessK6Flags = map[string]optionKind{
	"no-usage-report": aSwitch, "include-system-env-vars": aSwitch, "no-summary": aSwitch, "verbose": aSwitch,
	"summary-mode": aText, "compatibility-mode": aText, "log-format": aText,
}

// takesK6Flags is the annotation of a command that has them.
const takesK6Flags = "k6"

// addK6Flags adds them all. They are left out of the help, which has our own names for what matters.
func addK6Flags(cmd *cobra.Command, options *script.Overrides) {
	cmd.Annotations = map[string]string{takesK6Flags: "yes"}
	add := func(name string, value *optionValue) {
		flag := cmd.Flags().VarPF(value, name, "", "as in k6")
		flag.Hidden = true
		if value.kind == aSwitch {
			flag.NoOptDefVal = "true"
		}
	}
	for _, o := range k6Options {
		add(o.flag, &optionValue{name: o.option, kind: o.kind, options: options})
	}
	for name, kind := range harmlessK6Flags {
		add(name, &optionValue{kind: kind, options: new(script.Overrides)})
	}
}

type optionValue struct {
	name    string
	kind    optionKind
	text    string
	options *script.Overrides
}

func (v *optionValue) Type() string   { return string(v.kind) }
func (v *optionValue) String() string { return v.text }

func (v *optionValue) Set(text string) (err error) {
	var encoded []byte
	switch v.kind {
	case aSwitch:
		var on bool
		on, err = strconv.ParseBool(text)
		encoded = strconv.AppendBool(nil, on)
	case aNumber:
		var n int64
		n, err = strconv.ParseInt(text, 10, 64)
		encoded = strconv.AppendInt(nil, n, 10)
	case aText:
		encoded, err = json.Marshal(text)
	case aList:
		encoded, err = json.Marshal(strings.Split(strings.ReplaceAll(text, " ", ""), ","))
	}
	if *v.options == nil {
		*v.options = script.Overrides{}
	}
	v.text = text
	(*v.options)[v.name] = string(encoded)
	return err
}

// lengthFlags each say how long a load is. If the command line has one, it outranks the variables of all.
var lengthFlags = []string{"duration", "iterations", "stage"}

// applyK6Variables gives each flag of k6 that the command line lacks the value of its K6_ variable.
// They are for a script, so a command with no argument ignores them.
func applyK6Variables(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || cmd.Annotations[takesK6Flags] == "" {
		return nil
	}
	names := slices.Concat([]string{"vus", "out", "summary-export", "quiet", "no-color"}, lengthFlags)
	for _, o := range k6Options {
		names = append(names, o.flag)
	}
	hasLength := anyChanged(cmd, lengthFlags...)
	outranked := func(flag *pflag.Flag) bool {
		if flag.Name == "vus" {
			return anyChanged(cmd, "vus", "rate")
		}
		return flag.Changed || hasLength && slices.Contains(lengthFlags, flag.Name)
	}
	for _, name := range names {
		variable := "K6_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if name == "stage" {
			variable = "K6_STAGES"
		}
		flag, value := cmd.Flags().Lookup(name), os.Getenv(variable)
		if flag == nil || value == "" || outranked(flag) {
			continue
		}
		if name == "out" && !strings.Contains(value, "=") {
			value += "=" // here it can only be an output of k6, and never the name of a folder
		}
		if err := cmd.Flags().Set(name, value); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "using   %s\n", variable)
	}
	return nil
}
