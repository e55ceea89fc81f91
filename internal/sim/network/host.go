package network

import (
	"context"
	"net"
	"net/netip"
	"sync/atomic"

	v3 "github.com/pion/transport/v3"
	"github.com/pion/transport/v3/vnet"
	"github.com/pion/transport/v5"
)

// Host is one machine's view of the network. It adapts vnet, from version 3 of
// pion's transport module, to the Net of version 5. It has UDP only.
type Host struct {
	*vnet.Net
	network *Network
	ip      netip.Addr
	muted   *atomic.Bool
	sockets *atomic.Uint32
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
	host Host
}

func (s *socket) WriteTo(data []byte, to net.Addr) (int, error) {
	if s.host.muted.Load() {
		return len(data), nil
	}
	return len(data), s.host.network.write(s.host.ip, s.UDPConn, data, to)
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
	return &socket{conn, h}, nil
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
func (h Host) Interfaces() ([]*transport.Interface, error) {
	only := transport.NewInterface(net.Interface{Index: 1, MTU: 1500, Name: "eth0", Flags: net.FlagUp})
	only.AddAddress(&net.IPNet{IP: h.ip.AsSlice(), Mask: net.CIDRMask(8, 32)})
	return []*transport.Interface{only}, nil
}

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

func (listenConfig) Listen(context.Context, string, string) (net.Listener, error) {
	return nil, transport.ErrNotSupported
}

func (c listenConfig) ListenPacket(_ context.Context, network, address string) (net.PacketConn, error) {
	return c.host.ListenPacket(network, address)
}
