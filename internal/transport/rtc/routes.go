package rtc

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pion/sdp/v3"
)

// route is an address that a client is told to try.
type route struct {
	tcp bool
	netip.AddrPort
}

func (r route) String() string {
	if r.tcp {
		return "tcp " + r.AddrPort.String()
	}
	return "udp " + r.AddrPort.String()
}

// candidate writes the route as an ICE candidate. Earlier routes rank higher,
// UDP ranks over TCP, and both over a relay.
func (r route) candidate(index int) string {
	protocol, preference, suffix := "udp", 126, ""
	if r.tcp {
		protocol, preference, suffix = "tcp", 90, " tcptype passive"
	}
	priority := preference<<24 | (0x7fff-index)<<8 | 255
	return fmt.Sprintf("%d 1 %s %d %s %d typ host%s", index+1, protocol, priority, r.Addr(), r.Port(), suffix)
}

// parseHost returns the address by which the client reached HTTP. For a name
// other than localhost it has only the port: an offer starts no look-up.
func parseHost(offer Offer) netip.AddrPort {
	host := url.URL{Host: offer.Host}
	ip, _ := netip.ParseAddr(host.Hostname())
	name := strings.ToLower(strings.TrimSuffix(host.Hostname(), "."))
	// Browsers do not use ::1 for media, and ssh forwards both.
	if name == "localhost" || strings.HasSuffix(name, ".localhost") || ip == netip.IPv6Loopback() || ip.IsUnspecified() {
		ip = loopback
	}
	port, _ := strconv.ParseUint(host.Port(), 10, 16)
	if port == 0 {
		port = 80
		if offer.TLS {
			port = 443
		}
	}
	return netip.AddrPortFrom(ip.Unmap().WithZone(""), uint16(port))
}

// routes lists the ways to the sockets on `opened`, for a client that reached HTTP at `host`.
func (p *ports) routes(opened []netip.Addr, host netip.AddrPort) []route {
	var routes []route
	add := func(tcp bool, ip netip.Addr, port int) {
		r := route{tcp, netip.AddrPortFrom(ip, uint16(port))}
		if ip.IsValid() && (!tcp || p.tcp != nil) && !slices.Contains(routes, r) {
			routes = append(routes, r)
		}
	}
	httpPort := int(p.http.Port())
	add(false, p.public, cmp.Or(p.config.PublicPort, p.port))
	add(true, p.public, cmp.Or(p.config.PublicPort, httpPort))

	// Whatever forwarded the request (ssh, a container's port, NAT) may forward media too.
	forwarded := p.tcp != nil && (!p.bind.IsValid() || host.Addr() == p.bind || host.Addr().IsLoopback())
	if forwarded {
		add(true, host.Addr(), int(host.Port()))
	}
	if forwarded && !p.public.IsValid() && !slices.Contains(opened, host.Addr()) {
		add(false, host.Addr(), cmp.Or(p.config.Port, int(host.Port())))
	}

	for _, ip := range opened {
		// Others' browsers have no use for our loopback, nor for inside addresses beside a public one.
		if ip != host.Addr() && (p.public.IsValid() || ip.IsLoopback() && len(opened) > 1 && !p.http.Addr().IsLoopback()) {
			continue
		}
		add(false, ip, p.port)
		if p.mux(ip, p.spare) != nil {
			add(false, ip, p.spare)
		}
		if ip != host.Addr() && (ip == p.http.Addr() || p.http.Addr().IsUnspecified()) {
			add(true, ip, httpPort)
		}
	}
	return routes
}

// announce replaces the host candidates in pion's answer with the routes.
// Those found through STUN and TURN stay.
func announce(answer string, routes []route) (string, error) {
	var description sdp.SessionDescription
	if err := description.UnmarshalString(answer); err != nil {
		return "", err
	}
	announced := false
	for _, s := range description.MediaDescriptions {
		s.Attributes = slices.DeleteFunc(s.Attributes, func(a sdp.Attribute) bool {
			fields := strings.Fields(a.Value)
			return a.Key == "end-of-candidates" || a.IsICECandidate() && (fields[1] != "1" || slices.Contains(fields, "host"))
		})
		// The bundle's first section carries them for all.
		if announced || s.MediaName.Port.Value == 0 {
			continue
		}
		announced = true
		for i, r := range routes {
			s.WithValueAttribute("candidate", r.candidate(i))
		}
		s.WithPropertyAttribute("end-of-candidates")
	}
	text, err := description.Marshal()
	return string(text), err
}
