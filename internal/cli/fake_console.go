package cli

import "github.com/spf13/cobra"

func newFakeConsoleCommand() *cobra.Command {
	return &cobra.Command{Use: "console", Hidden: true} // not built yet
}
