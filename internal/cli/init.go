package cli

import "github.com/spf13/cobra"

func newInitCommand() *cobra.Command {
	return &cobra.Command{Use: "init", Hidden: true} // not built yet
}
