// Command fptload is a load and chaos testing toolkit for streaming AI agents.
package main

import (
	"os"

	"fptload/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
