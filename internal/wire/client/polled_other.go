//go:build !linux || portable

package client

import "net"

// takeOver leaves every connection on the portable path. The tag portable builds that path on Linux too.
func takeOver(net.Conn) polled { return nil }
