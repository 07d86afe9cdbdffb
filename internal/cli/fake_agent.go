package cli

import "github.com/spf13/cobra"

func newFakeAgentCommand() *cobra.Command {
	return &cobra.Command{Use: "agent", Hidden: true} // not built yet
}
