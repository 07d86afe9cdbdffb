//go:build !linux

package client

import "net"

func quick(socket net.Conn) net.Conn { return socket }
