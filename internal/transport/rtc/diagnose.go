package rtc

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
)

// logFailure says why an answered offer never became a working connection.
func (p *peer) logFailure(who ...any) {
	if !p.answered {
		return
	}
	p.endpoint.Streams.Counts.FailedConnections.Add(1)
	// Behind an HTTP-only proxy this is every visitor.
	level := slog.LevelDebug
	p.endpoint.failureLog.Do(func() { level = slog.LevelWarn })
	p.endpoint.Logger.Log(context.Background(), level, "a client did not connect", append(who, "cause", p.diagnose(), "routes", describe(p.routes))...)
}

func (p *peer) diagnose() string {
	switch {
	case p.connected.Fired():
		return "The connection worked, but the client left or opened no data channel. The channel must not be made with negotiated: true."
	case p.nominated.Load():
		return "Small packets passed, but the DTLS handshake did not finish. Unless the client left, a VPN or a firewall drops large packets or DTLS."
	case p.checked.Load():
		return "The client's packets arrived, but it chose no route. Unless it left, our replies do not reach it: check outgoing firewall rules and NAT."
	}
	return "No packet came from the client. " + p.unreachable()
}

// unreachable returns the likeliest reason that a client's packets would not
// arrive, and the fix, from its offer and the routes that it was given.
func (p *peer) unreachable() string {
	e, host := p.endpoint, parseHost(p.offer.Offer).Addr()
	usable := func(r route) bool { return !r.Addr().IsLoopback() }
	switch {
	case p.offer.noAddresses:
		return "The browser has no address to connect from. Connect its machine to a network, and turn off any extension or policy that blocks WebRTC."
	case p.offer.firefox && !p.offer.loopback && host.IsLoopback():
		return "Firefox sends no media to localhost, so it cannot use a port forwarded there, or --ice-bind 127.0.0.1. Use Chrome or Edge; " +
			"or give the server a token, forward with ssh -g -L, and open the page by this computer's own network address."
	case !host.IsLoopback() && e.ports.bind.IsLoopback() && !slices.ContainsFunc(p.routes, usable):
		return fmt.Sprintf("Media is bound to %v, which only the server's own machine can reach. Leave out --ice-bind.", e.ports.bind)
	case !host.IsLoopback() && e.ports.private():
		return "The page came through a proxy, but a server that listens on loopback takes media only from its own machine. " +
			"Let the proxy pass WebSockets, which the page falls back to. For WebRTC, set public_address and open the UDP port, or add a TURN server to ice_servers."
	case slices.ContainsFunc(p.routes, func(r route) bool { return r.Addr() == host && !browserTakes(host, int(r.Port())) }):
		return "Chrome and Edge send no media to a port under 1024, except 80 and 443 of a public address. " +
			"Set ice_port to a higher one, and open or forward it for UDP."
	case len(e.config.ICEServers) > 0:
		return "Neither the server's own port nor its STUN and TURN servers gave a way through. Run worldtick doctor on the server to test them."
	case e.ports.public.IsValid():
		return fmt.Sprintf("Check that %s is forwarded to the server and open in its firewall, or add a TURN server to ice_servers.", describe(p.routes[:1]))
	case host.IsLoopback():
		return "A forwarded port must pass plain TCP, as ssh -L does; an HTTP proxy or tunnel does not. " +
			"Let it pass WebSockets, which the page falls back to, or add a TURN server to ice_servers."
	case !host.IsValid() && !slices.ContainsFunc(p.routes, func(r route) bool { return isPublic(r.Addr()) }):
		return "The server knows only inside addresses, and the page came by a name, perhaps through NAT or a proxy. " +
			"Set public_address and forward the port, add a TURN server to ice_servers, or use ssh -L."
	}
	return "A firewall or an HTTP-only proxy is in the way. The page falls back to a WebSocket. For WebRTC, open the port for UDP or plain TCP, add a TURN server to ice_servers, or use ssh -L."
}

// describe lists the first few routes.
func describe(routes []route) string {
	const shown = 4
	var names []string
	for _, r := range routes[:min(len(routes), shown)] {
		names = append(names, r.String())
	}
	if len(routes) > shown {
		names = append(names, fmt.Sprintf("%d more", len(routes)-shown))
	}
	return strings.Join(names, ", ")
}

var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

func isPublic(ip netip.Addr) bool {
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !carrierNAT.Contains(ip)
}
