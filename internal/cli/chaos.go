package cli

import "github.com/spf13/cobra"

func newChaosCommand() *cobra.Command {
	return &cobra.Command{Use: "chaos", Hidden: true} // not built yet
}
