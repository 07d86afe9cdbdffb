package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/plain"
	"fptload/internal/script"
	"fptload/scenarios"
)

func newInitCommand() *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a starter script, with typings for your editor",
		Long: `Write a starter script (script.js, or FILE) and, beside it, ` + script.TypingsFile + ` for your
editor. A script that exists is never overwritten.`,
		Example: `  fptload init
  fptload init load/chat.ts
  fptload init my-spike.js --from spike`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := append(args, "script.js")[0]
			typings, err := writeStarter(path, from)
			if err != nil {
				return usage(err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s and %s. Try it on the built-in fake agent, then add --url:\n  %s\n",
				plain.Line(path), plain.Line(typings), plain.Command("fptload", "run", path))
			return nil
		},
	}
	cmd.Flags().Var(choiceValue(&from, scenarioNames()...), "from", "start from a copy of this shipped `scenario`")
	return cmd
}

func writeStarter(path, from string) (typings string, err error) {
	if ext := filepath.Ext(path); ext != ".js" && ext != ".ts" || strings.HasSuffix(path, ".d.ts") {
		return "", fmt.Errorf("%s: give a file that ends in .js or .ts, such as %s", path, filepath.Join("load", "chat.js"))
	}
	text := script.Starter
	if shipped, err := scenarios.Scripts.ReadFile(from + ".js"); err == nil {
		reference, _, _ := strings.Cut(text, "\n")
		text = reference + "\n" + string(shipped)
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s exists, and is left as it is; give another name, as in `fptload init other.js`", path)
	}
	typings = filepath.Join(filepath.Dir(path), script.TypingsFile)
	if old, err := os.ReadFile(typings); err == nil && !bytes.HasPrefix(old, []byte(strings.TrimSpace(script.TypingsHeader))) {
		return "", fmt.Errorf("%s exists and is not fptload's own; move it away first", typings)
	}
	if err := writeWhole(typings, script.Typings()); err != nil {
		return "", err
	}
	return typings, writeWhole(path, text)
}
