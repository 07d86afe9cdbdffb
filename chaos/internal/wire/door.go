package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
)

// Door is a listener whose connections are *Conn, and which can be shut for a while.
type Door struct {
	addr  *net.TCPAddr
	tls   *tls.Config
	alive context.Context
	end   context.CancelFunc

	mu       sync.Mutex
	ln       *net.TCPListener // nil while shut
	reopened chan struct{}
}

// NewDoor takes over ln. With a config, its connections speak TLS.
func NewDoor(ln *net.TCPListener, config *tls.Config) *Door {
	d := &Door{addr: ln.Addr().(*net.TCPAddr), tls: config, ln: ln}
	d.alive, d.end = context.WithCancel(context.Background())
	return d
}

// Addr stays the same while the door is shut.
func (d *Door) Addr() net.Addr { return d.addr }

// Accept waits through any time for which the door is shut.
func (d *Door) Accept() (net.Conn, error) {
	for d.alive.Err() == nil {
		d.mu.Lock()
		ln, reopened := d.ln, d.reopened
		d.mu.Unlock()
		if ln == nil {
			select {
			case <-reopened:
			case <-d.alive.Done():
			}
			continue
		}
		tcp, err := ln.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			continue
		}
		if err != nil {
			return nil, err
		}
		conn := &Conn{Conn: tcp, tcp: tcp}
		conn.alive, conn.abort = context.WithCancel(d.alive)
		if d.tls != nil {
			conn.Conn = tls.Server(tcp, d.tls)
		}
		return conn, nil
	}
	return nil, net.ErrClosed
}

// Close stops listening, and drops what any connection's toxics still hold.
func (d *Door) Close() error {
	d.end()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ln == nil {
		return nil
	}
	return d.ln.Close()
}

// Refuse answers every new connection with RST, until reopen is called.
func (d *Door) Refuse() (reopen func() error, err error) { return d.shut(holdPort) }

// Ignore leaves every new connection unanswered, until reopen is called. A
// toxic cannot do this, since it sees a connection only once it is accepted.
func (d *Door) Ignore() (reopen func() error, err error) { return d.shut(jamPort) }

// shut stops listening, and leaves the port to what occupy puts there.
func (d *Door) shut(occupy func(*net.TCPAddr) (release func(), err error)) (reopen func() error, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ln == nil {
		return nil, errors.New("another fault on new connections is still active; heal it first")
	}
	d.ln.Close()
	d.ln, d.reopened = nil, make(chan struct{})
	release, err := occupy(d.addr)
	if err != nil {
		return nil, errors.Join(err, d.listen())
	}
	return sync.OnceValue(func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		release()
		return d.listen()
	}), nil
}

func (d *Door) listen() (err error) {
	select {
	case <-d.alive.Done():
		return nil // a closed door stays so
	default:
	}
	if d.ln, err = net.ListenTCP("tcp", d.addr); err != nil {
		return fmt.Errorf("listening again after a fault on new connections: %w", err)
	}
	close(d.reopened)
	return nil
}
