package cli

import "github.com/spf13/cobra"

func newCompareCommand() *cobra.Command {
	return &cobra.Command{Use: "compare", Hidden: true} // not built yet
}
