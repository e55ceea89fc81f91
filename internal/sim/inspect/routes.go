package inspect

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/sim/network"
)

// Route is a candidate in an offer or an answer. Its address is zero if it is a name.
type Route struct {
	Protocol string
	netip.AddrPort
}

func (r Route) String() string { return r.Protocol + " " + r.AddrPort.String() }

type candidate struct {
	Route
	foundation, component, kind string
	priority                    int
	passive                     bool
}

func (d *description) candidates() (all []candidate) {
	for _, value := range d.everywhere("a=candidate:") {
		if f := strings.Fields(value); len(f) >= 8 {
			address, _ := netip.ParseAddr(f[4])
			route := Route{strings.ToLower(f[2]), netip.AddrPortFrom(address, uint16(number(f[5])))}
			all = append(all, candidate{route, f[0], f[1], f[7], number(f[3]), strings.Contains(value, "tcptype passive")})
		}
	}
	return all
}

// RoutesIn returns an answer's candidates, the best first.
func RoutesIn(answer string) (routes []Route) {
	all := readSDP(answer).candidates()
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(b.priority, a.priority) })
	for _, c := range all {
		routes = append(routes, c.Route)
	}
	return routes
}

// named returns the addresses in an offer that a server with ICE servers tries.
func (d *description) named() (routes []Route) {
	for _, c := range d.candidates() {
		if c.Addr().IsValid() && len(routes) < 32 {
			routes = append(routes, c.Route)
		}
	}
	return routes
}

func (i *Inspector) noteNamed(offer *description) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, route := range offer.named() {
		i.named[route.AddrPort] = true
	}
}

// expectedRoutes works out the ways to the sockets that are open, and what is wrong with those.
func (m *machine) expectedRoutes(sockets []netip.AddrPort, host string, clientHasLoopback bool) (routes []Route, err error) {
	add := func(protocol string, address netip.Addr, port int) {
		route := Route{protocol, netip.AddrPortFrom(address, uint16(port))}
		if address.IsValid() && (protocol == "udp" || m.listen.IsValid()) && !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
	}
	hostIP, hostPort := ReadHost(host)
	addresses, httpPort := m.mediaAddresses(clientHasLoopback), int(m.listen.Port())
	port := cmp.Or(m.ICEPort, httpPort)
	if port == 0 || m.portIsBusy() { // The system chooses, and in the simulator counts upwards.
		port = 1 << 16
		for _, socket := range sockets {
			port = min(port, int(socket.Port()))
		}
	}
	add("udp", m.public, cmp.Or(m.PublicPort, port))
	add("tcp", m.public, cmp.Or(m.PublicPort, httpPort))
	if m.listen.IsValid() && (!m.bind.IsValid() || hostIP == m.bind || hostIP.IsLoopback()) {
		if add("tcp", hostIP, hostPort); !m.public.IsValid() && !slices.Contains(addresses, hostIP) {
			add("udp", hostIP, cmp.Or(m.ICEPort, hostPort))
		}
	}
	for _, address := range addresses {
		var ports []int
		for _, socket := range sockets {
			if socket.Addr() == address && (int(socket.Port()) == port || !m.usesServers() || port < 1024 && m.ICEPort == 0 && len(ports) == 1 && !chromiumSendsTo(address, port)) {
				ports = append(ports, int(socket.Port()))
			}
		}
		wanted := 1
		if m.ICEPort == 0 && !chromiumSendsTo(address, port) {
			wanted = 2
		}
		if len(ports) != wanted || ports[0] != port {
			return nil, fmt.Errorf("%v should have %d UDP ports from %d, and has %v", address, wanted, port, ports)
		}
		isOfUse := !m.public.IsValid() && (!address.IsLoopback() || len(addresses) == 1 || m.listen.Addr().IsLoopback())
		if !isOfUse && address != hostIP {
			continue
		}
		for _, open := range ports {
			add("udp", address, open)
		}
		if address != hostIP && (m.listen.Addr() == address || m.listen.Addr().IsUnspecified()) {
			add("tcp", address, httpPort)
		}
	}
	return routes, nil
}

func (i *Inspector) checkRoutes(o *Offer, offer, answer *description, hint string) {
	m, sockets := &i.machine, i.network.ServerSockets()
	hasLoopback := slices.ContainsFunc(offer.candidates(), func(c candidate) bool { return c.Addr() == loopback })
	want, err := m.expectedRoutes(sockets, o.Host, hasLoopback)
	if !i.require(err == nil, Routes, "%v", err) {
		return
	}
	for _, socket := range sockets {
		i.require(m.usesServers() || slices.Contains(m.mediaAddresses(false), socket.Addr()), Routes, "the server listens on %v", socket)
	}
	i.require(answer.has("ice-lite") != m.usesServers(), Routes, "the answer's ice-lite is %v", answer.has("ice-lite"))
	var got []Route
	var hosts []candidate
	reflexive := false
	for _, c := range answer.candidates() {
		if i.require(c.component == "1", Routes, "%v is announced for RTCP alone", c.Route); c.kind != "host" {
			reflexive = i.require(m.usesServers() && c.Addr() == network.OutsideIP, Routes, "%v is announced as %s", c.Route, c.kind)
			continue
		}
		for _, earlier := range hosts {
			isBetter := earlier.Protocol == c.Protocol || earlier.Protocol == "udp"
			i.require(earlier.foundation != c.foundation && earlier.priority != c.priority && earlier.priority > c.priority == isBetter, Routes,
				"%v has the priority %d and %v has %d; UDP comes first, and then the order", earlier.Route, earlier.priority, c.Route, c.priority)
		}
		i.require(c.passive == (c.Protocol == "tcp") && number(c.foundation) > 0, Routes, "the candidate for %v is ill-formed", c.Route)
		got, hosts = append(got, c.Route), append(hosts, c)
	}
	i.require(slices.Equal(got, want), Routes, "a client of %s is told to try %v, and not %v", o.Host, got, want)
	carrier := answer.sections[slices.IndexFunc(answer.sections, func(p *part) bool { return p.port != "0" })]
	i.require(len(carrier.all("a=candidate:")) == len(answer.candidates()) && carrier.has("end-of-candidates") && len(answer.everywhere("a=end-of-candidates")) == 1,
		Routes, "the first section in use does not have all the candidates, and their end")
	if m.usesServers() && m.reachesSTUN() {
		i.require(reflexive, Routes, "the answer lacks the address that the STUN server gave")
		strangers := i.network.Strangers()
		for _, route := range offer.named() {
			isTried := slices.Contains(strangers, route.AddrPort)
			i.require(isTried || !o.Raw || route.Protocol != "udp", Routes, "the server has ICE servers, and did not try the offer's %v", route)
		}
	}
	if wanted := m.hint(offer, o.Host, got, hasLoopback); !o.Spectator {
		i.require(strings.Contains(hint, wanted), Diagnosis, "a client of %s gets the hint %q, and not the one about %q", o.Host, hint, wanted)
	}
}

func (m *machine) reachesSTUN() bool {
	return slices.Contains(m.ICEServers, "stun:"+network.STUNServer.String()) && len(m.Machine()) > 0 &&
		(!m.bind.IsValid() || slices.Contains(m.Machine(), m.bind))
}

// hint returns words of the likeliest reason for a client not to connect. The surer causes come first.
func (m *machine) hint(offer *description, host string, routes []Route, hasLoopback bool) string {
	hostIP, _ := ReadHost(host)
	some := func(test func(Route) bool) bool { return slices.ContainsFunc(routes, test) }
	local := hostIP.IsLoopback()
	for _, cause := range []struct {
		holds bool
		words string
	}{
		{len(offer.everywhere("a=candidate:")) == 0 && len(offer.everywhere("a=end-of-candidates")) > 0, "has no address"},
		{strings.HasPrefix(offer.first("o="), "mozilla") && local && !hasLoopback, "Firefox"},
		{m.bind.IsLoopback() && !local && !some(func(r Route) bool { return !r.Addr().IsLoopback() }), "Leave out --ice-bind"},
		{m.forItself() && !local, "came through a proxy"},
		{some(func(r Route) bool { return r.Addr() == hostIP && !chromiumSendsTo(hostIP, int(r.Port())) }), "under 1024"},
		{len(m.ICEServers) > 0, "worldtick doctor"},
		{m.public.IsValid(), fmt.Sprintf("Check that %v is forwarded", append(routes, Route{})[0])},
		{local, "must pass plain TCP"},
		{!hostIP.IsValid() && !some(func(r Route) bool { return isPublic(r.Addr()) }), "only inside addresses"},
	} {
		if cause.holds {
			return cause.words
		}
	}
	return "A firewall"
}
