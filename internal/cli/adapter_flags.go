package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/console/adapter"
)

// adapterFlags are the flags of every command that can visit a console with routes of its own.
type adapterFlags struct {
	path string
	env  []string
}

func (f *adapterFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "adapter", "",
		"a JavaScript `file` that describes the console's routes (default: those of the fake console)")
	cmd.Flags().StringArrayVarP(&f.env, "env", "e", nil, "`NAME=value` for the adapter's __ENV; repeatable")
}

func (f *adapterFlags) config(cmd *cobra.Command) (adapter.Config, error) {
	config := adapter.Config{Path: f.path, Variables: f.env, Log: cmd.ErrOrStderr()}
	for _, pair := range f.env {
		if strings.Index(pair, "=") < 1 { // the error does not quote pair, which may be a secret
			return config, usage(errors.New("-e: write NAME=value, such as -e TENANT=test"))
		}
	}
	return config, usage(refuseEmpty(cmd, "adapter"))
}
