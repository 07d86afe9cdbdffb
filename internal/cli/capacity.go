package cli

import "github.com/spf13/cobra"

func newCapacityCommand() *cobra.Command {
	return &cobra.Command{Use: "capacity", Hidden: true} // not built yet
}
