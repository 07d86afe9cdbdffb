package cli

import (
	"github.com/spf13/cobra"

	"fptload/internal/engine"
)

// metricsFlag is where --metrics-listen goes; it is not built yet.
type metricsFlag struct{}

func (*metricsFlag) add(*cobra.Command) {}

func (*metricsFlag) start(*cobra.Command) ([]engine.Observer, error) { return nil, nil }
