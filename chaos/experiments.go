// Package chaos holds the files of the experiments that fptload ships. Below it are the proxy that
// injects faults between a client and its server, and those faults. docs/reference/chaos.md is its manual.
package chaos

import "embed"

// Experiments has a file experiments/NAME.yaml for each.
//
//go:embed experiments/*.yaml
var Experiments embed.FS
