package cli

import "github.com/spf13/cobra"

func newRunCommand() *cobra.Command {
	return &cobra.Command{Use: "run", Hidden: true} // not built yet
}
