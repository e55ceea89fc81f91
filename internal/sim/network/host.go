package network

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"

	v3 "github.com/pion/transport/v3"
	"github.com/pion/transport/v3/vnet"
	"github.com/pion/transport/v5"

	"github.com/worldtick/worldtick/internal/sim/link"
)

// Host is one machine's view of the network. It adapts vnet, from version 3 of
// pion's transport module, to the Net of version 5. It has UDP, and a TCP port to listen on.
type Host struct {
	*vnet.Net
	network *Network
	// client is nil for the server.
	client *client
	// ip is the first of the addresses.
	ip        netip.Addr
	addresses []netip.Addr
	cards     []*transport.Interface
	tunnel    *tunnel
	muted     *atomic.Bool
	sockets   *atomic.Uint32
}

var _ transport.Net = Host{}

// WithMute returns the same host, and a function that silences the sockets opened through it.
func (h Host) WithMute() (host Host, mute func()) {
	h.muted = new(atomic.Bool)
	return h, func() { h.muted.Store(true) }
}

// socket writes to the link, and reads from vnet.
type socket struct {
	v3.UDPConn
	host    Host
	address netip.AddrPort
}

func unmapped(address net.Addr) netip.AddrPort {
	udp, isUDP := address.(*net.UDPAddr)
	if !isUDP {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(udp.AddrPort().Addr().Unmap(), uint16(udp.Port))
}

func (s *socket) WriteTo(data []byte, to net.Addr) (int, error) {
	switch n := s.host.network; {
	case s.host.muted.Load():
	case s.host.tunnel != nil:
		n.writeToTunnel(s, link.Up, slices.Clone(data))
	default:
		n.write(s, slices.Clone(data), unmapped(to))
	}
	return len(data), nil
}

func (s *socket) ReadFrom(buffer []byte) (int, net.Addr, error) {
	if s.host.tunnel != nil {
		return s.host.tunnel.read(buffer)
	}
	size, from, err := s.UDPConn.ReadFrom(buffer)
	if err != nil {
		return size, from, err
	}
	if source := s.host.network.source(s.host.client, unmapped(from)); source != unmapped(from) {
		from = net.UDPAddrFromAddrPort(source)
	}
	return size, from, nil
}

func (s *socket) Close() error {
	if s.host.tunnel != nil {
		s.host.tunnel.closed.Fire()
	}
	n := s.host.network
	n.mu.Lock()
	delete(n.sockets, s.address)
	n.mu.Unlock()
	return s.UDPConn.Close()
}

func (s *socket) WriteToUDP(data []byte, to *net.UDPAddr) (int, error) { return s.WriteTo(data, to) }

// ListenUDP implements transport.Net. It hands out free ports in order. vnet
// would draw them at random, and now and then repeat one that the server still knows.
func (h Host) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	const firstPort, ports = 10_000, 50_000
	if address != nil && address.Port == 0 {
		address = &net.UDPAddr{IP: address.IP, Port: firstPort + int(h.sockets.Add(1)%ports)}
	}
	conn, err := h.Net.ListenUDP(network, address)
	if err != nil {
		return nil, err
	}
	s := &socket{conn, h, unmapped(conn.LocalAddr())}
	if h.client == nil {
		h.network.mu.Lock()
		defer h.network.mu.Unlock()
		h.network.sockets[s.address] = true
	}
	return s, nil
}

// ListenPacket implements transport.Net.
func (h Host) ListenPacket(network, address string) (net.PacketConn, error) {
	resolved, err := h.ResolveUDPAddr(network, address)
	if err != nil {
		return nil, err
	}
	return h.ListenUDP(network, resolved)
}

// Interfaces implements transport.Net.
func (h Host) Interfaces() ([]*transport.Interface, error) { return h.cards, nil }

// InterfaceByIndex implements transport.Net.
func (h Host) InterfaceByIndex(int) (*transport.Interface, error) {
	return nil, transport.ErrNotSupported
}

// InterfaceByName implements transport.Net.
func (h Host) InterfaceByName(string) (*transport.Interface, error) {
	return nil, transport.ErrNotSupported
}

// DialUDP implements transport.Net.
func (h Host) DialUDP(string, *net.UDPAddr, *net.UDPAddr) (transport.UDPConn, error) {
	return nil, transport.ErrNotSupported
}

// ListenTCP implements transport.Net.
func (h Host) ListenTCP(string, *net.TCPAddr) (transport.TCPListener, error) {
	return nil, transport.ErrNotSupported
}

// DialTCP implements transport.Net.
func (h Host) DialTCP(string, *net.TCPAddr, *net.TCPAddr) (transport.TCPConn, error) {
	return nil, transport.ErrNotSupported
}

// CreateDialer implements transport.Net.
func (h Host) CreateDialer(dialer *net.Dialer) transport.Dialer { return h.Net.CreateDialer(dialer) }

// CreateListenConfig implements transport.Net.
func (h Host) CreateListenConfig(*net.ListenConfig) transport.ListenConfig { return listenConfig{h} }

type listenConfig struct{ host Host }

func (c listenConfig) Listen(_ context.Context, _, address string) (net.Listener, error) {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	return c.host.Listen(parsed)
}

func (c listenConfig) ListenPacket(_ context.Context, network, address string) (net.PacketConn, error) {
	return c.host.ListenPacket(network, address)
}
