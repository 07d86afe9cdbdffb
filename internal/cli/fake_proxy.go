package cli

import "github.com/spf13/cobra"

func newFakeProxyCommand() *cobra.Command {
	return &cobra.Command{Use: "proxy", Hidden: true} // not built yet
}
