// Package network joins real pion peers through vnet, with each client's link
// deciding when and whether a packet enters it.
package network

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/logging"
	"github.com/pion/transport/v3/vnet"

	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
)

// ServerIP is the server's address.
var ServerIP = netip.MustParseAddr("10.0.0.1")

// Packet is one datagram and what became of it.
type Packet struct {
	// Client is the index given to AddClient.
	Client    int
	Direction link.Direction
	Class     Class
	Bytes     int
	Sent      time.Duration
	link.Fate
}

// Network is the server's host, the clients' hosts and the links between them.
type Network struct {
	loop   *loop.Loop
	lane   loop.Lane
	router *vnet.Router
	watch  func(Packet)

	mu      sync.Mutex
	clients map[netip.Addr]*client
	// written are the packets of this instant, which have no fate yet.
	written []*datagram
}

type client struct {
	index int
	link  *link.Link
	// handshakeArrives is, for each direction, the latest arrival of a DTLS handshake packet.
	handshakeArrives [2]time.Duration
}

// fate keeps an alert behind the handshake. pion would hold an early one back, and
// then open and close the connection at one instant, on goroutines that race.
func (c *client) fate(p *Packet) link.Fate {
	fate := c.link.Packet(p.Direction, uint64(p.Class), p.Bytes)
	switch handshake := &c.handshakeArrives[p.Direction]; {
	case p.Class == dtls|dtlsCipherChange || p.Class == dtls|dtlsHandshake:
		*handshake = max(*handshake, fate.Arrives)
	case p.Class == dtls|dtlsAlert && fate.Dropped == "" && fate.Arrives <= *handshake:
		return link.Fate{Arrives: *handshake + 1}
	}
	return fate
}

type datagram struct {
	Packet
	client *client
	// port is the client's, and tells its connections apart.
	port int
	// enter puts the packet into vnet, which delivers it at once.
	enter func()
}

// New starts a network. It calls watch on the loop for every packet.
func New(l *loop.Loop, lane loop.Lane, watch func(Packet)) (*Network, error) {
	pinSCTP()
	router, err := vnet.NewRouter(&vnet.RouterConfig{CIDR: "10.0.0.0/8", LoggerFactory: Quiet()})
	if err != nil {
		return nil, err
	}
	return &Network{loop: l, lane: lane, router: router, watch: watch, clients: map[netip.Addr]*client{}}, router.Start()
}

// Quiet returns loggers that print nothing.
func Quiet() logging.LoggerFactory {
	return &logging.DefaultLoggerFactory{Writer: io.Discard, DefaultLogLevel: logging.LogLevelDisabled}
}

// Close stops the router.
func (n *Network) Close() { _ = n.router.Stop() } // it fails only if stopped already

// AddServer returns the host at ServerIP.
func (n *Network) AddServer() (Host, error) { return n.addHost(ServerIP) }

// ClientIP returns the address of a client's host.
func ClientIP(index int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 1, byte(index / 250), byte(index%250 + 1)})
}

// AddClient returns a host that reaches the server over a link.
func (n *Network) AddClient(index int, over *link.Link) (Host, error) {
	n.mu.Lock()
	n.clients[ClientIP(index)] = &client{index: index, link: over}
	n.mu.Unlock()
	return n.addHost(ClientIP(index))
}

func (n *Network) addHost(ip netip.Addr) (Host, error) {
	inner, err := vnet.NewNet(&vnet.NetConfig{StaticIPs: []string{ip.String()}})
	if err != nil {
		return Host{}, err
	}
	return Host{Net: inner, network: n, ip: ip, muted: new(atomic.Bool), sockets: new(atomic.Uint32)}, n.router.AddNet(inner)
}

// write takes a packet from any goroutine.
func (n *Network) write(from netip.Addr, conn net.PacketConn, data []byte, to net.Addr) error {
	target, isUDP := to.(*net.UDPAddr)
	if !isUDP {
		return fmt.Errorf("%v is not a UDP address", to)
	}
	direction, far, port := link.Up, from, conn.LocalAddr().(*net.UDPAddr).Port
	if from == ServerIP {
		direction, far, port = link.Down, target.AddrPort().Addr().Unmap(), target.Port
	}
	data = slices.Clone(data)
	class, bytes := classify(data)
	n.mu.Lock()
	defer n.mu.Unlock()
	client := n.clients[far]
	if client == nil {
		return nil
	}
	if len(n.written) == 0 {
		n.loop.After(0, n.lane, n.dispatch)
	}
	n.written = append(n.written, &datagram{
		Packet: Packet{Client: client.index, Direction: direction, Class: class, Bytes: bytes},
		client: client,
		port:   port,
		enter:  func() { _, _ = conn.WriteTo(data, to) }, // UDP promises nothing
	})
	return nil
}

// dispatch gives this instant's packets their fates, in an order that does not
// depend on which goroutine wrote first.
func (n *Network) dispatch() {
	n.mu.Lock()
	written := n.written
	n.written = nil
	n.mu.Unlock()
	slices.SortStableFunc(written, func(a, b *datagram) int {
		return cmp.Or(cmp.Compare(a.Client, b.Client), cmp.Compare(a.Direction, b.Direction), cmp.Compare(a.Class, b.Class), cmp.Compare(a.port, b.port))
	})
	for _, d := range written {
		d.Sent, d.Fate = n.loop.Now(), d.client.fate(&d.Packet)
		n.watch(d.Packet)
		if d.Dropped == "" {
			n.loop.At(d.Arrives, n.lane, d.enter)
		}
		if d.Again != 0 {
			n.loop.At(d.Again, n.lane, d.enter)
		}
	}
}
