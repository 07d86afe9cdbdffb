package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/base/plain"
	"fptload/internal/base/repeat"
	"fptload/internal/base/secret"
	"fptload/internal/cli/project"
)

// notRepeated are the flags that choose what to run or where its results go. A repeat chooses its own.
var notRepeated = []string{
	"all", "baseline", "dry-run", "exit-zero", "json", metricsListen, "no-color", "out", "quiet", "tag",
}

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
		// The pasted command reads the file again, but may be one that has another section of it.
		switch fromFile, inSection := projectOf(cmd).Gave(flag.Name); {
		case slices.Contains(notRepeated, flag.Name), fromFile && (!inSection || flag.Value.String() == ""):
		case flag.Value.Type() == "bool":
			words := strings.TrimSuffix("--"+flag.Name+"="+flag.Value.String(), "=true")
			again.Flags = append(again.Flags, repeat.Flag{Name: flag.Name, Words: words})
		default:
			for _, value := range project.Values(flag) {
				again.Flags = append(again.Flags, repeatFlag(flag.Name, value, masker)...)
			}
		}
	})
	again.Targeted = anyChanged(cmd, "url", "agent-cmd", "agent-image")
	return again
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
	case "agent-env", "console-env", "env", "dependency":
		variable, content, _ := strings.Cut(value, "=")
		if content != "" && (len(secret.InVariable(variable, content)) > 0 || masker.Mask(content) != content) {
			word = plain.Word(variable) + "=" + variableFor(content, variable)
		}
	case "header":
		header, content, _ := strings.Cut(value, ":")
		content = strings.TrimSpace(content)
		scheme := content[:strings.LastIndex(content, " ")+1]
		switch holder := secret.HolderOf(content[len(scheme):]); {
		case strings.HasPrefix(value, "@") || secret.HarmlessHeader(header):
			word = plain.Word(value)
		case holder != "" && (scheme == "" || strings.EqualFold(scheme, "Bearer ")):
			word = plain.Word(header+": "+scheme) + variableFor(content[len(scheme):], holder)
		default:
			return nil
		}
	}
	return []repeat.Flag{{Name: name, Words: "--" + name + " " + word}}
}

// withoutSecrets quotes text for a shell, with a variable in place of each secret.
func withoutSecrets(text string, masker *secret.Masker) string {
	var word strings.Builder
	for piece := range masker.Pieces(text) {
		if piece.Name == "" {
			word.WriteString(plain.Word(piece.Text))
		} else {
			word.WriteString(variableFor(piece.Text, piece.Name))
		}
	}
	return word.String()
}

// variableFor makes a shell fill in a secret, and refuse the command if that is not set.
func variableFor(value, name string) string { return `"${` + secret.VariableFor(value, name) + `:?}"` }
