package client

import (
	"bytes"
	"crypto/tls"
	"reflect"
)

// handshakeBuffers are the private fields in which crypto/tls collects what it reads. Each grows to
// the size of the server's certificates, and stays so for as long as the connection lives.
var handshakeBuffers = []string{"rawInput", "hand"}

// freeHandshakeBuffers saves 3 KiB a stream, and more with a long chain of certificates. crypto/tls has
// no call for this. It replaces only an empty buffer, with another empty one, so TLS works as before.
// If a version of Go changes those fields, this does nothing, and a test fails.
func freeHandshakeBuffers(secure *tls.Conn) {
	for _, name := range handshakeBuffers {
		if buffer := privateBuffer(secure, name); buffer != nil && buffer.Len() == 0 {
			*buffer = bytes.Buffer{}
		}
	}
}

func privateBuffer(secure *tls.Conn, name string) *bytes.Buffer {
	field := reflect.ValueOf(secure).Elem().FieldByName(name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[bytes.Buffer]() {
		return nil
	}
	return (*bytes.Buffer)(field.Addr().UnsafePointer())
}
