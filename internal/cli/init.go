package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/job/workload"
	"fptload/internal/script"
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
  fptload init my-spike.js --from spike
  fptload init console.js --from console-adapter`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := "script.js"
			if len(args) > 0 {
				path = args[0]
			}
			typings, err := workload.WriteStarter(path, from)
			if err != nil {
				return usage(err)
			}
			if from == workload.AdapterStarter {
				fmt.Fprintf(cmd.OutOrStdout(),
					"Wrote %s and %s. Try it on the built-in fake console, then edit it and add --console:\n  %s\n",
					plain.Line(path), plain.Line(typings), plain.Command("fptload", "verify", "--adapter", path))
				return nil
			}
			fmt.Fprintf(cmd.OutOrStdout(),
				"Wrote %s and %s. Try it on the built-in fake agent, then add --url:\n  %s\n",
				plain.Line(path), plain.Line(typings), plain.Command("fptload", "run", path))
			return nil
		},
	}
	cmd.Flags().Var(choiceValue(&from, append(workload.ScenarioNames(), workload.AdapterStarter)...), "from",
		"start from a copy of this shipped `scenario`, or of the console-adapter for verify")
	return cmd
}
