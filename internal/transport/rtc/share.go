package rtc

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/ice/v4"
)

const (
	// firstByteTimeout is how long a new connection may stay silent.
	firstByteTimeout = 10 * time.Second
	// Past maxUndecided silent connections, new ones go to HTTP unseen.
	maxUndecided = 1024
	// maxTCPMedia bounds the open ICE-TCP connections.
	maxTCPMedia = 2048
	// tcpBacklog is what may wait for one of them; later packets are dropped as UDP's would be.
	tcpBacklog = 1 << 20
)

// Share puts media on the port of an HTTP listener: it opens the UDP port of
// the same number, and takes ICE-TCP connections for itself. Serve HTTP or TLS
// on the listener that it returns. Call it once, before any offer.
func (e *Endpoint) Share(listener net.Listener) (net.Listener, error) {
	p := e.ports
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.http = addrPort(listener.Addr()); !p.http.IsValid() {
		return listener, nil
	}
	if p.port == 0 {
		p.port = int(p.http.Port())
	}
	_, err := p.open(p.addresses(true))
	if err != nil && p.config.Port == 0 {
		p.port = 0
		if _, otherErr := p.open(p.addresses(true)); otherErr == nil {
			err = nil
			p.Logger.Warn("the UDP port with the HTTP port's number is taken, so media uses another", "port", p.port)
		}
	}
	if err != nil {
		return nil, err
	}
	s := &splitter{ports: p, listener: listener, http: newBranch(listener.Addr()), media: newBranch(mediaAddress(p.http.Port()))}
	p.tcp = ice.NewTCPMuxDefault(ice.TCPMuxParams{
		Listener: s.media, Logger: pionLog{p.Logger, "tcp"}, ReadBufferSize: 64, WriteBufferSize: tcpBacklog,
		FirstStunBindTimeout: firstByteTimeout, AliveDurationForConnFromStun: time.Second,
	})
	s.running.Go(s.run)
	return s, nil
}

// splitter sorts a listener's connections by their first byte. ICE-TCP starts
// with a length under 768, while HTTP starts with a letter and TLS with 22.
type splitter struct {
	*ports
	listener         net.Listener
	http, media      *branch
	running          sync.WaitGroup
	undecided, inUse atomic.Int32
	serial           atomic.Uint32
}

func (s *splitter) Accept() (net.Conn, error) { return s.http.Accept() }
func (s *splitter) Addr() net.Addr            { return s.http.Addr() }

// Close stops accepting. Media that is already flowing goes on.
func (s *splitter) Close() error {
	err := errors.Join(s.http.Close(), s.listener.Close())
	s.running.Wait()
	return err
}

func (s *splitter) run() {
	for s.http.open.Err() == nil {
		conn, err := s.listener.Accept()
		if err != nil || s.undecided.Load() >= maxUndecided {
			// The HTTP server decides whether an error is worth retrying, and when.
			s.http.deliver(conn, err)
			continue
		}
		s.undecided.Add(1)
		s.running.Go(func() { s.sort(conn) })
	}
}

func (s *splitter) sort(conn net.Conn) {
	defer s.undecided.Add(-1)
	first := make([]byte, 1)
	stop := context.AfterFunc(s.http.open, func() { conn.Close() })
	_ = conn.SetReadDeadline(s.Clock.Now().Add(firstByteTimeout))
	_, err := io.ReadFull(conn, first)
	_ = conn.SetReadDeadline(time.Time{})
	local := addrPort(conn.LocalAddr()).Addr()
	switch {
	case !stop() || err != nil:
		conn.Close()
	case first[0] > 2:
		s.http.deliver(&peekedConn{conn, first}, nil)
	case s.inUse.Load() >= maxTCPMedia || s.bind.IsValid() && local != s.bind && !local.IsLoopback():
		conn.Close()
	default:
		s.inUse.Add(1)
		n := s.serial.Add(1)
		remote := netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, 18, byte(n >> 16), byte(n >> 8)}), 1024+uint16(byte(n)))
		// pion's Close would wait for one that has not finished its first packet.
		forget := context.AfterFunc(s.media.open, func() { conn.Close() })
		s.media.deliver(&mediaConn{
			peekedConn: peekedConn{conn, first}, local: s.media.Addr(), remote: net.TCPAddrFromAddrPort(remote),
			release: sync.OnceFunc(func() {
				forget()
				s.inUse.Add(-1)
			}),
		}, nil)
	}
}

// peekedConn gives back the byte that was read to sort it.
type peekedConn struct {
	net.Conn
	first []byte
}

func (c *peekedConn) Read(buffer []byte) (int, error) {
	if len(c.first) == 0 {
		return c.Conn.Read(buffer)
	}
	n := copy(buffer, c.first)
	c.first = c.first[n:]
	return n, nil
}

// mediaConn shows pion made-up IPv4 addresses. It sorts connections by address
// and family, which a tunnel or a proxy changes; only the credentials should count.
// The remote one is from a reserved block: pion echoes it, and Firefox refuses loopback.
type mediaConn struct {
	peekedConn
	local, remote net.Addr
	release       func()
}

func mediaAddress(port uint16) net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback, port))
}

func (c *mediaConn) LocalAddr() net.Addr  { return c.local }
func (c *mediaConn) RemoteAddr() net.Addr { return c.remote }

func (c *mediaConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// branch is a listener that is handed its connections.
type branch struct {
	address  net.Addr
	accepted chan accepted
	open     context.Context
	stop     context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

func newBranch(address net.Addr) *branch {
	open, stop := context.WithCancel(context.Background())
	return &branch{address, make(chan accepted), open, stop}
}

func (b *branch) deliver(conn net.Conn, err error) {
	select {
	case b.accepted <- accepted{conn, err}:
	case <-b.open.Done():
		if conn != nil {
			conn.Close()
		}
	}
}

func (b *branch) Accept() (net.Conn, error) {
	select {
	case a := <-b.accepted:
		return a.conn, a.err
	case <-b.open.Done():
		return nil, net.ErrClosed
	}
}

func (b *branch) Addr() net.Addr { return b.address }

func (b *branch) Close() error {
	b.stop()
	return nil
}
