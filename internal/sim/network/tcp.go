package network

import (
	"bytes"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/worldtick/worldtick/internal/base/event"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
)

const (
	segmentBytes = 1400
	// tcpOverhead is what TCP's header and TLS add beyond the UDP header that the link charges.
	tcpOverhead = 46
	// A lost segment is sent again after firstResend, and then after twice as long each time.
	firstResend, lastResend = 200 * time.Millisecond, 3200 * time.Millisecond
	// fullWait is how long a sender holds back when the link's queue is full.
	fullWait = 10 * time.Millisecond
)

// Connect returns the two ends of a TCP connection through a proxy whose buffer
// has no limit: writes never block, and what the link cannot carry piles up.
// Bytes arrive in order, so a lost segment holds up those behind it. There is
// no congestion window. The connection needs two lanes.
func (n *Network) Connect(client int, over *link.Link, lane loop.Lane) (near, far *Conn) {
	near = &Conn{network: n, client: client, link: over, direction: link.Up, lane: lane, readable: event.NewWake(), closed: event.New()}
	far = &Conn{network: n, client: client, link: over, direction: link.Down, lane: lane + 1, readable: event.NewWake(), closed: event.New()}
	near.other, far.other = far, near
	return near, far
}

// Conn is one end of a connection. A deadline is either none, or past.
type Conn struct {
	network   *Network
	client    int
	link      *link.Link
	direction link.Direction
	lane      loop.Lane
	other     *Conn
	readable  event.Wake
	closed    *event.Once
	// sent are the segments that the other end has yet to take. They belong to the loop.
	sent []*segment

	mu                 sync.Mutex
	unsent, received   bytes.Buffer
	pumping, finished  bool
	muted              bool
	ended, readExpired bool
}

// segment holds bytes, or with none the end of them.
type segment struct {
	data    []byte
	arrived bool
}

func (c *Conn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Fired() {
		return 0, net.ErrClosed
	}
	c.unsent.Write(data)
	c.pumpIn(0)
	return len(data), nil
}

func (c *Conn) pumpIn(delay time.Duration) {
	if !c.pumping {
		c.pumping = true
		c.network.loop.After(delay, c.lane, c.pump)
	}
}

// pump puts segments on the link until its queue is full.
func (c *Conn) pump() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.pumping = false; !c.muted && (c.unsent.Len() > 0 || c.closed.Fired() && !c.finished); {
		size := min(c.unsent.Len(), segmentBytes)
		fate := c.link.Packet(c.direction, uint64(tcp), size+tcpOverhead)
		if fate.Dropped == "overflow" {
			c.pumpIn(fullWait)
			return
		}
		s := &segment{data: slices.Clone(c.unsent.Next(size))}
		c.sent, c.finished = append(c.sent, s), size == 0
		c.carry(s, fate, firstResend)
	}
}

func (c *Conn) carry(s *segment, fate link.Fate, resend time.Duration) {
	l, size := c.network.loop, len(s.data)+tcpOverhead
	c.network.watch(Packet{Client: c.client, Direction: c.direction, Class: tcp, Bytes: size, Sent: l.Now(), Fate: fate})
	if fate.Dropped == "" {
		l.At(fate.Arrives, c.lane, func() { c.arrive(s) })
		return
	}
	l.After(resend, c.lane, func() {
		// Only the loop mutes, and the kernel gives up on a peer that has gone.
		if !c.muted && !c.other.muted {
			c.carry(s, c.link.Packet(c.direction, uint64(tcp), size), min(2*resend, lastResend))
		}
	})
}

func (c *Conn) arrive(s *segment) {
	to := c.other
	to.mu.Lock()
	defer to.mu.Unlock()
	for s.arrived = true; len(c.sent) > 0 && c.sent[0].arrived; c.sent = c.sent[1:] {
		if !to.closed.Fired() {
			to.received.Write(c.sent[0].data)
		}
		to.ended = len(c.sent[0].data) == 0
		to.readable.Signal()
	}
}

func (c *Conn) Read(buffer []byte) (int, error) {
	for {
		if n, err := c.take(buffer); n > 0 || err != nil || len(buffer) == 0 {
			return n, err
		}
		<-c.readable
	}
}

func (c *Conn) take(buffer []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed.Fired():
		return 0, net.ErrClosed
	case c.readExpired:
		return 0, os.ErrDeadlineExceeded
	case c.received.Len() > 0:
		return c.received.Read(buffer)
	case c.ended:
		return 0, io.EOF
	}
	return 0, nil
}

// Close ends the connection after what has been written.
func (c *Conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed.Fire()
	c.pumpIn(0)
	c.readable.Signal()
	return nil
}

// Closed is closed by Close.
func (c *Conn) Closed() <-chan struct{} { return c.closed.Done() }

// Vanish closes without a packet. It belongs on the loop.
func (c *Conn) Vanish() {
	c.mu.Lock()
	c.muted = true
	c.mu.Unlock()
	_ = c.Close()
}

// SetReadDeadline implements net.Conn.
func (c *Conn) SetReadDeadline(deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readExpired = !deadline.IsZero()
	c.readable.Signal()
	return nil
}

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(deadline time.Time) error { return c.SetReadDeadline(deadline) }

// SetWriteDeadline does nothing, since writes never wait.
func (c *Conn) SetWriteDeadline(time.Time) error { return nil }

// LocalAddr implements net.Conn.
func (c *Conn) LocalAddr() net.Addr {
	if c.direction == link.Down {
		return &net.TCPAddr{IP: ServerIP.AsSlice()}
	}
	return &net.TCPAddr{IP: ClientIP(c.client).AsSlice()}
}

// RemoteAddr implements net.Conn.
func (c *Conn) RemoteAddr() net.Addr { return c.other.LocalAddr() }
