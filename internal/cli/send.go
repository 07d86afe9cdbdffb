package cli

import "github.com/spf13/cobra"

func newSendCommand() *cobra.Command {
	return &cobra.Command{Use: "send", Hidden: true} // not built yet
}
