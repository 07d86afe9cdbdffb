package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"fptload/internal/target/stack"
)

func newFakeImageCommand() *cobra.Command {
	var binary, tag string
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Make a Docker image that holds nothing but fptload",
		Long: `Make a Docker image from scratch that holds nothing but fptload, and print its id.
--containers does this by itself on Linux. Use this command for an image to push to
a cluster, or where this binary is not a static Linux one.`,
		Example: `  fptload fake image --tag registry.example.com/fptload:1
  fptload fake image --binary dist/fptload-linux-arm64`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return buildImage(cmd, binary, tag) },
	}
	cmd.Flags().StringVar(&binary, "binary", "",
		"a static Linux fptload `file`, for Docker's architecture (default: this one)")
	cmd.Flags().StringVar(&tag, "tag", stack.OwnImage, "the image's `name`")
	return cmd
}

func buildImage(cmd *cobra.Command, binary, tag string) (err error) {
	if binary == "" {
		binary, err = os.Executable()
		if err != nil {
			return err
		}
	} else if _, err := os.Stat(binary); err != nil {
		return usage(fmt.Errorf("--binary: %w", err))
	}
	docker, err := stack.Connect(cmd.Context())
	if err != nil {
		return err
	}
	id, err := docker.BuildImage(cmd.Context(), binary, tag)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), id)
	return nil
}
