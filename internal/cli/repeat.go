package cli

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/base/plain"
	"fptload/internal/base/repeat"
	"fptload/internal/base/secret"
)

// notRepeated are the flags that choose what to run or where its results go. A repeat chooses its own.
var notRepeated = []string{"all", "baseline", "dry-run", "exit-zero", "json", metricsListen, "out", "tag"}

// repeatCommand takes the flags that the user gave. In place of a secret it names a variable,
// and the shell refuses the pasted command until that is set.
func repeatCommand(cmd *cobra.Command, masker *secret.Masker) repeat.Command {
	again := repeat.Command{Takes: func(command, flag string) bool {
		other, _, err := cmd.Root().Find([]string{command})
		return err == nil && other.Flags().Lookup(flag) != nil
	}}
	if url := os.Getenv(urlVariable); url != "" && !anyChanged(cmd, "url", "agent-cmd") {
		again.Flags = repeatFlag("url", url, masker)
	}

	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch {
		case slices.Contains(notRepeated, flag.Name):
		case flag.Value.Type() == "bool":
			words := strings.TrimSuffix("--"+flag.Name+"="+flag.Value.String(), "=true")
			again.Flags = append(again.Flags, repeat.Flag{Name: flag.Name, Words: words})
		default:
			for _, value := range flagValues(flag) {
				again.Flags = append(again.Flags, repeatFlag(flag.Name, value, masker)...)
			}
		}
	})
	again.Whole = again.Line(cmd.Name(), cmd.Flags().Args()...)
	return again
}

// flagValues gives a value for each time that a flag would have to be given.
func flagValues(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(interface{ GetSlice() []string }); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// repeatFlag words one value of a flag. It leaves out a secret header, unless a variable is known to hold it:
// the pasted command takes that from FPTLOAD_HEADERS.
func repeatFlag(name, value string, masker *secret.Masker) []repeat.Flag {
	word := withoutSecrets(value, masker)
	switch name {
	case "url", "proxy", "model-upstream", "attachment-url":
		if strings.ContainsAny(value, "@?") || name == "attachment-url" {
			word = variableFor(value, cmp.Or(map[string]string{"url": urlVariable}[name], name))
		}
	case "agent-env", "console-env", "env":
		variable, content, _ := strings.Cut(value, "=")
		if content != "" && (len(secret.InVariable(variable, content)) > 0 || masker.Mask(content) != content) {
			word = plain.Word(variable) + "=" + variableFor(content, variable)
		}
	case "header":
		header, content, _ := strings.Cut(value, ":")
		content = strings.TrimSpace(content)
		scheme := content[:strings.LastIndex(content, " ")+1]
		switch holder := holderOf(content[len(scheme):]); {
		case strings.HasPrefix(value, "@") || secret.HarmlessHeader(header):
			word = plain.Word(value)
		case holder != "" && (scheme == "" || strings.EqualFold(scheme, "Bearer ")):
			word = plain.Word(header+": "+scheme) + variableFor("", holder)
		default:
			return nil
		}
	}
	return []repeat.Flag{{Name: name, Words: "--" + name + " " + word}}
}

// lastName matches the name of the setting whose value comes next.
var lastName = regexp.MustCompile(`(\w+)[= ]['"]?$`)

// withoutSecrets quotes text for a shell, with a variable in place of each secret.
func withoutSecrets(text string, masker *secret.Masker) string {
	word := ""
	copied := 0
	for start, end := range masker.Secrets(text) {
		name := "SECRET"
		if found := lastName.FindStringSubmatch(text[:start]); found != nil {
			name = found[1]
		}
		if start > copied {
			word += plain.Word(text[copied:start])
		}
		word += variableFor(text[start:end], name)
		copied = end
	}
	if copied < len(text) || word == "" {
		word += plain.Word(text[copied:])
	}
	return word
}

var notInVariable = regexp.MustCompile(`^\d|\W`)

// variableFor names the variable that holds value. If none does, it makes one of name.
func variableFor(value, name string) string {
	if os.Getenv(name) == "" || value != "" && os.Getenv(name) != value {
		name = cmp.Or(holderOf(value), strings.ToUpper(notInVariable.ReplaceAllString(name, "_")))
	}
	return `"${` + name + `:?}"`
}

// holderOf is a variable of our environment that has this value, or "".
func holderOf(value string) string {
	for _, setting := range os.Environ() {
		name, content, _ := strings.Cut(setting, "=")
		if content == value && value != "" && !notInVariable.MatchString(name) {
			return name
		}
	}
	return ""
}
