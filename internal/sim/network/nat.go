package network

import "net/netip"

// Forward returns the server's socket that a client's packet to an address
// reaches, or zero if it reaches none.
type Forward func(to netip.AddrPort) netip.AddrPort

// Roam has a client's NAT give it another port, and the next time another address.
func (n *Network) Roam(index int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c := n.clients[ClientIP(index)]; c != nil {
		c.moves++
	}
}

// mapping is a client's socket, as one address beyond its NAT leads to it.
type mapping struct {
	*client
	inside netip.AddrPort
}

// outside returns the address from which the server now sees a client's socket send.
func (c *client) outside(inside netip.AddrPort) netip.AddrPort {
	if c.moves == 0 {
		return inside
	}
	ip := inside.Addr().As4()
	ip[0], ip[1] = 198, 19
	ip[2] += byte(c.moves / 2 * 4)
	if c.moves == 1 {
		ip = inside.Addr().As4()
	}
	return netip.AddrPortFrom(netip.AddrFrom4(ip), inside.Port()+uint16((c.moves+1)/2%64*64))
}

// source returns whom a host takes a packet to be from.
func (n *Network) source(reader *client, from netip.AddrPort) netip.AddrPort {
	n.mu.Lock()
	defer n.mu.Unlock()
	if reader != nil {
		if dialed, known := reader.dialed[from]; known {
			return dialed
		}
		return from
	}
	c := n.clients[from.Addr()]
	if c == nil || c.moves == 0 {
		return from
	}
	n.mappings[c.outside(from)] = mapping{c, from}
	return c.outside(from)
}

// destination returns the client's socket that a packet from the server is meant for. Behind a NAT that has moved on, that is zero.
func (n *Network) destination(to netip.AddrPort) (*client, netip.AddrPort) {
	m, mapped := n.mappings[to]
	if !mapped {
		m = mapping{n.clients[to.Addr()], to}
	}
	if m.client == nil || m.outside(m.inside) != to {
		return m.client, netip.AddrPort{}
	}
	return m.client, m.inside
}
