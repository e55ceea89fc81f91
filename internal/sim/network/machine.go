package network

import (
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	stunwire "github.com/pion/stun/v4"
	"github.com/pion/transport/v5"
)

// These exist only in the virtual network.
var (
	// OutsideIP is the server's beyond NAT. Every name under .example resolves to it.
	OutsideIP = netip.MustParseAddr("203.0.113.10")
	// STUNServer is the one that answers.
	STUNServer = netip.MustParseAddrPort("198.51.100.1:3478")
	// The server's machine also has a card that is down, and an address that is good for one cable.
	unpluggedIP, linkLocalIP = netip.MustParseAddr("172.31.255.1"), netip.MustParseAddr("169.254.0.7")
	loopback                 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
)

const stunDelay = 10 * time.Millisecond

// AddServer returns the server's machine.
func (n *Network) AddServer(addresses []netip.Addr) (Host, error) {
	host, err := n.addHost(nil, append(slices.Clip(addresses), unpluggedIP, linkLocalIP)...)
	if err != nil {
		return host, err
	}
	host.cards = []*transport.Interface{
		newCard("lo", net.FlagUp|net.FlagLoopback, loopback), newCard("eth0", net.FlagUp, append([]netip.Addr{linkLocalIP}, addresses...)...),
		newCard("eth1", 0, unpluggedIP),
	}
	outside, err := n.addHost(nil, STUNServer.Addr())
	if err == nil {
		n.stun, err = outside.Net.ListenUDP("udp", net.UDPAddrFromAddrPort(STUNServer))
	}
	n.server = host
	return host, err
}

func newCard(name string, flags net.Flags, addresses ...netip.Addr) *transport.Interface {
	card := transport.NewInterface(net.Interface{Index: 1, MTU: 1500, Name: name, Flags: flags})
	for _, address := range addresses {
		card.AddAddress(&net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(8, 32)})
	}
	return card
}

// AddName makes a name resolve to OutsideIP.
func (n *Network) AddName(name string) error { return n.router.AddHost(name, OutsideIP.String()) }

// Occupy has another program hold a UDP port on all the host's addresses.
func (h Host) Occupy(port int) error {
	_, err := h.Net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4zero, Port: port})
	return err
}

// ServerSockets returns the UDP sockets that the server has open.
func (n *Network) ServerSockets() []netip.AddrPort {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.SortedFunc(maps.Keys(n.sockets), netip.AddrPort.Compare)
}

// Strangers returns where the server has sent packets, other than to its clients.
func (n *Network) Strangers() []netip.AddrPort {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.SortedFunc(maps.Keys(n.strangers), netip.AddrPort.Compare)
}

// writeToStranger drops a packet, unless it asks the STUN server for an address.
func (n *Network) writeToStranger(from, to netip.AddrPort, data []byte) {
	n.strangers[to] = true
	request := &stunwire.Message{Raw: data}
	if to != STUNServer || from.Addr().IsLoopback() || n.server.ip == unpluggedIP || request.Decode() != nil || request.Type != stunwire.BindingRequest {
		return
	}
	if from.Addr().IsUnspecified() {
		from = netip.AddrPortFrom(n.server.ip, from.Port())
	}
	response := stunwire.MustBuild(request, stunwire.BindingSuccess, &stunwire.XORMappedAddress{IP: OutsideIP.AsSlice(), Port: int(from.Port())})
	n.loop.After(stunDelay, n.lane, func() { _, _ = n.stun.WriteTo(response.Raw, net.UDPAddrFromAddrPort(from)) })
}

// Listener is the server's TCP port. Its connections take no time: a caller puts a link in front of them.
type Listener struct {
	network  *Network
	address  netip.AddrPort
	accepted chan net.Conn
	closed   chan struct{}
}

// Listen opens the host's one TCP port.
func (h Host) Listen(address netip.AddrPort) (*Listener, error) {
	if ip := address.Addr(); !ip.IsUnspecified() && !ip.IsLoopback() && !slices.Contains(h.addresses, ip) {
		return nil, errors.New("listen tcp " + address.String() + ": the machine has no such address")
	}
	h.network.openTCP.Add(1)
	return &Listener{h.network, address, make(chan net.Conn), make(chan struct{})}, nil
}

// OpenListeners counts the TCP ports that are open.
func (n *Network) OpenListeners() int { return int(n.openTCP.Load()) }

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	select {
	case <-l.closed:
	default:
		l.network.openTCP.Add(-1)
		close(l.closed)
	}
	return nil
}

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.address) }

// Dial connects from one address to another of the machine's. It waits for Accept.
func (l *Listener) Dial(from, to netip.Addr) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.accepted <- addressed{far, netip.AddrPortFrom(to, l.address.Port()), netip.AddrPortFrom(from, 50000)}:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

type addressed struct {
	net.Conn
	local, remote netip.AddrPort
}

func (c addressed) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(c.local) }
func (c addressed) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }
