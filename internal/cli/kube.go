package cli

import "github.com/spf13/cobra"

func newKubeCommand() *cobra.Command {
	return &cobra.Command{Use: "kube", Hidden: true} // not built yet
}
