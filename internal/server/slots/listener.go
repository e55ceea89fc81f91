package slots

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
)

// Listener gives each connection a slot of the pool. Idle ones are closed to make room.
func Listener(listener net.Listener, pool *Pool) net.Listener {
	open, stop := context.WithCancel(context.Background())
	return &limitedListener{listener, pool, open, stop}
}

type limitedListener struct {
	net.Listener
	pool *Pool
	open context.Context
	stop context.CancelFunc
}

func (l *limitedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	slot, err := l.pool.Take(l.open, host, func() { _ = conn.Close() })
	if err != nil {
		_ = conn.Close()
		return nil, net.ErrClosed
	}
	return &limitedConn{conn, slot}, nil
}

func (l *limitedListener) Close() error {
	l.stop()
	return l.Listener.Close()
}

type limitedConn struct {
	net.Conn
	slot *Slot
}

func (c *limitedConn) Read(buffer []byte) (int, error)  { return c.slot.count(c.Conn.Read(buffer)) }
func (c *limitedConn) Write(buffer []byte) (int, error) { return c.slot.count(c.Conn.Write(buffer)) }

func (c *limitedConn) Close() error {
	c.slot.Release()
	return c.Conn.Close()
}

type connKey struct{}

// ConnContext is an http.Server's field of that name, which Exempt needs.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, conn)
}

// Exempt takes a request's connection out of its pool. It is for a WebSocket
// that has been admitted, which may be quiet, and which other limits count.
func Exempt(r *http.Request) {
	if conn, ok := r.Context().Value(connKey{}).(*limitedConn); ok {
		conn.slot.Release()
	}
}

// Answering keeps a request's connection from counting as idle until done is
// called. It is for work that has a limit of its own.
func Answering(r *http.Request) (done func()) {
	conn, ok := r.Context().Value(connKey{}).(*limitedConn)
	if !ok {
		return func() {}
	}
	add := func(count int) {
		pool := conn.slot.pool
		pool.mu.Lock()
		defer pool.mu.Unlock()
		conn.slot.answering += count
		conn.slot.idleAt = pool.clock.Now().Add(pool.grace)
	}
	add(1)
	return func() { add(-1) }
}
