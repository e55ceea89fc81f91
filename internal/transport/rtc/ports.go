package rtc

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/pion/ice/v4"
)

// maxAddresses bounds the sockets, and the answer, on a host of many containers.
const maxAddresses = 12

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// ports are the sockets that all connections share: one UDP port on each
// address, so that a reply leaves from the address that was asked, and ICE-TCP
// on the HTTP port.
type ports struct {
	Options
	config Config
	// bind and public are the settings, or zero.
	bind, public netip.Addr
	// own are the machine's addresses, loopback last.
	own []netip.Addr

	mu     sync.Mutex
	closed bool
	http   netip.AddrPort
	port   int
	// spare is a second UDP port, or 0: see browserTakes.
	spare int
	udp   map[netip.AddrPort]*ice.UDPMuxDefault
	tcp   *ice.TCPMuxDefault
}

// reach is how one client may get to the server.
type reach struct {
	udp    ice.UDPMux
	tcp    ice.TCPMux
	routes []route
}

func newPorts(config Config, options Options) (*ports, error) {
	p := &ports{Options: options, config: config, port: config.Port, udp: map[netip.AddrPort]*ice.UDPMuxDefault{}}
	if bind, _ := netip.ParseAddr(config.Bind); !bind.IsUnspecified() {
		p.bind = bind.Unmap()
	}
	var err error
	if p.public, err = resolvePublic(options.Net, config.PublicAddress); err != nil {
		return nil, err
	}
	p.own, err = ownAddresses(options.Net)
	return p, err
}

func resolvePublic(network Net, host string) (netip.Addr, error) {
	ip, err := netip.ParseAddr(host)
	if err != nil && host != "" {
		resolved, err := network.ResolveIPAddr("ip", host)
		if err != nil {
			return ip, fmt.Errorf("public_address %q does not resolve; give the IP address that players reach: %w", host, err)
		}
		ip, _ = netip.AddrFromSlice(resolved.IP)
	}
	if ip = ip.Unmap(); ip.IsUnspecified() || ip.IsMulticast() {
		return ip, fmt.Errorf("public_address is %v, which nobody can connect to; give the address that players reach", ip)
	}
	return ip, nil
}

func ownAddresses(network Net) ([]netip.Addr, error) {
	interfaces, err := network.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("listing the network interfaces: %w", err)
	}
	var own []netip.Addr
	for _, card := range interfaces {
		if card.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, _ := card.Addrs() // it fails for a card with none
		for _, address := range addresses {
			text, _, _ := strings.Cut(address.String(), "/")
			if ip, _ := netip.ParseAddr(text); ip.IsGlobalUnicast() && len(own) < maxAddresses {
				own = append(own, ip.Unmap())
			}
		}
	}
	return append(own, loopback), nil
}

// private reports whether the server is meant for this machine alone.
func (p *ports) private() bool {
	return p.http.Addr().IsLoopback() && !p.bind.IsValid() && !p.public.IsValid() && len(p.config.ICEServers) == 0
}

// addresses returns those to take UDP on. A private server leaves loopback only
// for a client that may not use it: Firefox does not.
func (p *ports) addresses(clientUsesLoopback bool) []netip.Addr {
	listen := p.http.Addr()
	switch {
	case p.bind.IsValid():
		return []netip.Addr{p.bind}
	case p.private() && clientUsesLoopback:
		return []netip.Addr{loopback}
	case listen.IsValid() && !listen.IsUnspecified() && !listen.IsLoopback():
		return []netip.Addr{listen}
	}
	return p.own
}

// filter keeps pion's own sockets, for STUN and TURN, to the bound address.
// It is nil with none. ICE-TCP needs loopback: see mediaConn.
func (p *ports) filter() func(net.IP) bool {
	if !p.bind.IsValid() {
		return nil
	}
	return func(ip net.IP) bool { return ip.Equal(loopback.AsSlice()) || ip.Equal(p.bind.AsSlice()) }
}

// open listens on those of the addresses that it can, and fails if that is none.
func (p *ports) open(addresses []netip.Addr) ([]netip.Addr, error) {
	if p.closed {
		return nil, ErrClosed
	}
	var opened []netip.Addr
	var failure error
	for _, ip := range addresses {
		if err := p.listenUDP(ip, &p.port); err != nil {
			failure = err
			p.Logger.Debug("no media on an address", "error", err)
			continue
		}
		opened = append(opened, ip)
		if p.config.Port == 0 && !browserTakes(ip, p.port) {
			_ = p.listenUDP(ip, &p.spare) // other clients still have the first
		}
	}
	if len(opened) == 0 {
		return nil, fmt.Errorf("cannot open the media port (check --ice-bind, and that the UDP port is free): %w", failure)
	}
	return opened, nil
}

// browserTakes reports whether Chromium will send media to an address and port.
func browserTakes(ip netip.Addr, port int) bool {
	return port >= 1024 || (port == 80 || port == 443) && isPublic(ip)
}

func (p *ports) mux(ip netip.Addr, port int) *ice.UDPMuxDefault {
	return p.udp[netip.AddrPortFrom(ip, uint16(port))]
}

// listenUDP opens a port, or given 0 chooses one and notes it.
func (p *ports) listenUDP(ip netip.Addr, port *int) error {
	if p.mux(ip, *port) != nil {
		return nil
	}
	socket, err := p.Net.ListenUDP("udp", &net.UDPAddr{IP: ip.AsSlice(), Port: *port})
	if err != nil {
		return err
	}
	// The system caps these, and a virtual network has no use for them.
	const bufferBytes = 4 << 20
	_, _ = socket.SetReadBuffer(bufferBytes), socket.SetWriteBuffer(bufferBytes)
	*port = int(addrPort(socket.LocalAddr()).Port())
	var conn net.PacketConn = socket
	if p.private() && !ip.IsLoopback() {
		conn = localOnly{socket, p.own}
	}
	p.udp[netip.AddrPortFrom(ip, uint16(*port))] = ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: conn, Logger: pionLog{p.Logger, "udp"}, Net: p.Net})
	return nil
}

// reach opens what a client needs, and lists the routes to announce to it.
func (p *ports) reach(offer *parsedOffer) (reach, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	opened, err := p.open(p.addresses(offer.loopback))
	if err != nil {
		return reach{}, err
	}
	var muxes []ice.UDPMux
	for _, ip := range opened {
		muxes = append(muxes, p.mux(ip, p.port))
		if spare := p.mux(ip, p.spare); spare != nil {
			muxes = append(muxes, spare)
		}
	}
	r := reach{udp: ice.NewMultiUDPMuxDefault(muxes...), routes: p.routes(opened, parseHost(offer.Offer))}
	if p.tcp != nil {
		r.tcp = p.tcp
	}
	return r, nil
}

func (p *ports) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.closed = true
	var errs error
	for _, mux := range p.udp {
		errs = errors.Join(errs, mux.Close())
	}
	if p.tcp != nil {
		errs = errors.Join(errs, p.tcp.Close())
	}
	if errs != nil {
		p.Logger.Debug("closing the media ports", "error", errs)
	}
}

// localOnly is a socket that ignores packets from other machines.
type localOnly struct {
	net.PacketConn
	own []netip.Addr
}

func (c localOnly) ReadFrom(buffer []byte) (int, net.Addr, error) {
	for {
		n, from, err := c.PacketConn.ReadFrom(buffer)
		if err != nil || slices.Contains(c.own, addrPort(from).Addr()) {
			return n, from, err
		}
	}
}

// addrPort returns a TCP or UDP address, or zero for any other kind.
func addrPort(address net.Addr) netip.AddrPort {
	ip, ok := address.(interface{ AddrPort() netip.AddrPort })
	if !ok {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip.AddrPort().Addr().Unmap(), ip.AddrPort().Port())
}
