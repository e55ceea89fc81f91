// Package network joins real pion peers through vnet, with each client's link
// deciding when and whether a packet enters it.
package network

import (
	"cmp"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/logging"
	"github.com/pion/transport/v3/vnet"
	"github.com/pion/transport/v5"

	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
)

// ServerIP is the server's address, unless its machine has others.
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
	server Host
	stun   net.PacketConn
	// openTCP counts listeners.
	openTCP atomic.Int32

	mu      sync.Mutex
	clients map[netip.Addr]*client
	// mappings are the addresses of clients that have roamed.
	mappings           map[netip.AddrPort]mapping
	sockets, strangers map[netip.AddrPort]bool
	// written are the packets of this instant, which have no fate yet.
	written []*datagram
}

type client struct {
	index   int
	link    *link.Link
	forward Forward
	// dialed has, for each of the server's sockets, the address by which the client reaches it.
	dialed map[netip.AddrPort]netip.AddrPort
	// moves counts the times that it has roamed, and answered the server's packets to it.
	moves    int
	answered map[Class]int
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
	port uint16
	// reliable ones have no fate.
	reliable bool
	// enter puts the packet into vnet, which delivers it at once.
	enter func()
}

// New starts a network. It calls watch on the loop for every packet.
func New(l *loop.Loop, lane loop.Lane, watch func(Packet)) (*Network, error) {
	pinSCTP()
	router, err := vnet.NewRouter(&vnet.RouterConfig{CIDR: "0.0.0.0/0", LoggerFactory: Quiet()})
	if err != nil {
		return nil, err
	}
	return &Network{
		loop: l, lane: lane, router: router, watch: watch, clients: map[netip.Addr]*client{},
		mappings: map[netip.AddrPort]mapping{}, sockets: map[netip.AddrPort]bool{}, strangers: map[netip.AddrPort]bool{},
	}, router.Start()
}

// Quiet returns loggers that print nothing.
func Quiet() logging.LoggerFactory {
	return &logging.DefaultLoggerFactory{Writer: io.Discard, DefaultLogLevel: logging.LogLevelDisabled}
}

// Close stops the router.
func (n *Network) Close() { _ = n.router.Stop() } // it fails only if stopped already

// ClientIP returns the address of a client's host.
func ClientIP(index int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 1, byte(index / 250), byte(index%250 + 1)})
}

// AddClient returns a host that reaches the server over a link.
func (n *Network) AddClient(index int, over *link.Link, forward Forward) (Host, error) {
	c := &client{index: index, link: over, forward: forward, dialed: map[netip.AddrPort]netip.AddrPort{}, answered: map[Class]int{}}
	n.mu.Lock()
	n.clients[ClientIP(index)] = c
	n.mu.Unlock()
	return n.addHost(c, ClientIP(index))
}

func (n *Network) addHost(c *client, addresses ...netip.Addr) (Host, error) {
	var config vnet.NetConfig
	for _, address := range addresses {
		config.StaticIPs = append(config.StaticIPs, address.String())
	}
	inner, err := vnet.NewNet(&config)
	if err != nil {
		return Host{}, err
	}
	return Host{
		Net: inner, network: n, client: c, ip: addresses[0], addresses: addresses, cards: []*transport.Interface{newCard("eth0", net.FlagUp, addresses...)},
		muted: new(atomic.Bool), sockets: new(atomic.Uint32),
	}, n.router.AddNet(inner)
}

// Answered counts the packets that the server has written to a client, of the class with that name.
func (n *Network) Answered(index int, name string) (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c := n.clients[ClientIP(index)]; c != nil {
		for class, packets := range c.answered {
			if class.String() == name {
				count += packets
			}
		}
	}
	return count
}

// write takes a packet from any goroutine.
func (n *Network) write(from *socket, data []byte, to netip.AddrPort) {
	n.mu.Lock()
	defer n.mu.Unlock()
	d, direction, target := &datagram{client: from.host.client, port: from.address.Port()}, link.Up, to
	if d.client == nil {
		if d.client, target = n.destination(to); d.client == nil {
			n.writeToStranger(from.address, to, data)
			return
		}
		direction, d.port = link.Down, target.Port()
	} else if target = d.client.forward(to); target.IsValid() {
		d.client.dialed[target] = to
	}
	if target.IsValid() {
		d.enter = func() { _, _ = from.UDPConn.WriteTo(data, net.UDPAddrFromAddrPort(target)) } // UDP promises nothing
		n.queue(d, direction, data)
	}
}

func (n *Network) queue(d *datagram, direction link.Direction, data []byte) {
	d.Client, d.Direction = d.client.index, direction
	if d.Class, d.Bytes = classify(data); direction == link.Down {
		d.client.answered[d.Class]++
	}
	if len(n.written) == 0 {
		n.loop.After(0, n.lane, n.dispatch)
	}
	n.written = append(n.written, d)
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
		if d.reliable {
			d.enter()
			continue
		}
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
