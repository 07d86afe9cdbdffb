// Package cli is the command line. Each command has a file that parses its
// flags, calls the package that does the work, prints, and picks the exit status.
package cli

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
)

// release is set by the linker in `make dist`.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// Main runs the process's command line and returns its exit status.
func Main() int {
	ctx, stop := interruptible()
	defer stop()

	cmd, err := newRoot().ExecuteContextC(ctx)
	status, message := statusOf(cmd, err)
	if message != "" {
		fmt.Fprintln(os.Stderr, "fptload:", plain.Text(message))
	}
	return status
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "fptload",
		Short: "Load and chaos testing for streaming AI agents on FPT AI EOS",
		Long: `fptload plays the FPT AI EOS Console against your agent, thousands of times at
once, and says what the Console would have said.

Exit status: 0 pass, 99 the target failed, 98 nothing proven, 2 bad usage or
input, 1 fptload's own failure, 130 interrupted.`,
		Example: `  fptload run --vus 20 --duration 10s
  fptload check --url https://agent.example.com/fpt`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newSendCommand(), newRunCommand(), newInitCommand(), newCheckCommand(), newDiagnoseCommand(),
		newCapacityCommand(), newChaosCommand(), newNightlyCommand(), newVerifyCommand(), newFakeCommand(),
		newReportCommand(), newCompareCommand(), newMergeCommand(), newKubeCommand(),
	)
	addProjectFile(root)
	groupHelp(root)
	markOwnFailures(root)
	return root
}

func newFakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fake",
		Short:   "Start a fake agent, model or console, or a fault proxy, or make their image",
		Example: "  fptload fake agent --listen 127.0.0.1:8080",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newFakeAgentCommand(), newFakeModelCommand(), newFakeConsoleCommand(), newFakeProxyCommand(),
		newFakeImageCommand(),
	)
	return cmd
}
