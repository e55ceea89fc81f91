package network

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/worldtick/worldtick/internal/base/event"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
)

// TunnelMouth is the UDP address that stands for a client's ICE-TCP connection.
var TunnelMouth = netip.MustParseAddrPort("192.0.2.1:9")

// tunnelBacklog is the packets that may wait for a reader at either end.
const tunnelBacklog = 1024

// tunnel is ICE-TCP (RFC 4571) for a peer that believes it has UDP, since pion's own
// client dials real sockets. Packets have the link's delay and jitter, and none is lost.
type tunnel struct {
	streams [2]*link.Stream
	// arrived are by direction.
	arrived [2]chan []byte
	closed  *event.Once
	dial    func() (net.Conn, error)
	start   sync.Once
}

// WithTunnel returns the same host with a socket that reaches only TunnelMouth,
// which leads to the connection that dial makes. It needs two lanes.
func (h Host) WithTunnel(lane loop.Lane, dial func() (net.Conn, error)) Host {
	h.tunnel = &tunnel{
		streams: [2]*link.Stream{h.client.link.Stream(link.Up, lane), h.client.link.Stream(link.Down, lane+1)},
		arrived: [2]chan []byte{make(chan []byte, tunnelBacklog), make(chan []byte, tunnelBacklog)},
		closed:  event.New(), dial: dial,
	}
	return h
}

func (t *tunnel) carry(direction link.Direction, data []byte) {
	t.streams[direction].Send(func() {
		select {
		case t.arrived[direction] <- data:
		default:
		}
	})
}

// run serves the server's end, until the server closes it.
func (t *tunnel) run(write func(data []byte)) {
	conn, err := t.dial()
	if err != nil {
		return
	}
	ended := event.New()
	defer ended.Fire()
	go func() {
		defer conn.Close()
		for {
			select {
			case data := <-t.arrived[link.Up]:
				if _, err := conn.Write(slices.Concat(binary.BigEndian.AppendUint16(nil, uint16(len(data))), data)); err != nil {
					return
				}
			case <-ended.Done():
				return
			}
		}
	}()
	for length := make([]byte, 2); ; {
		if _, err := io.ReadFull(conn, length); err != nil {
			return
		}
		data := make([]byte, binary.BigEndian.Uint16(length))
		if _, err := io.ReadFull(conn, data); err != nil {
			return
		}
		write(data)
	}
}

func (t *tunnel) read(buffer []byte) (int, net.Addr, error) {
	select {
	case data := <-t.arrived[link.Down]:
		return copy(buffer, data), net.UDPAddrFromAddrPort(TunnelMouth), nil
	case <-t.closed.Done():
		return 0, nil, net.ErrClosed
	}
}

func (n *Network) writeToTunnel(s *socket, direction link.Direction, data []byte) {
	t := s.host.tunnel
	t.start.Do(func() { go t.run(func(data []byte) { n.writeToTunnel(s, link.Down, data) }) })
	n.mu.Lock()
	defer n.mu.Unlock()
	n.queue(&datagram{client: s.host.client, port: s.address.Port(), reliable: true, enter: func() { t.carry(direction, data) }}, direction, data)
}
