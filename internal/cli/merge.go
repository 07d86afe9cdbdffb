package cli

import "github.com/spf13/cobra"

func newMergeCommand() *cobra.Command {
	return &cobra.Command{Use: "merge", Hidden: true} // not built yet
}
