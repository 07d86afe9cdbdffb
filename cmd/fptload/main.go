// Command fptload is a load and chaos testing toolkit for streaming AI agents.
package main

import (
	"os"

	_ "golang.org/x/crypto/x509roots/fallback" // our image has no CA files of its own

	"fptload/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
