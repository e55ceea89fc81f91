package scenario

import (
	"net/netip"
	"net/url"
	"strconv"
	"time"
)

// Network is the server's machine and its network settings, in full fidelity.
// A setting that is zero has the server's default.
type Network struct {
	// Addresses are the machine's, besides loopback.
	Addresses []string `yaml:"addresses"`
	// BusyPort is a UDP port that another program holds.
	BusyPort int `yaml:"busy_port"`
	// Listen, if set, is shared by HTTP, ICE-TCP and UDP.
	Listen        string   `yaml:"listen"`
	ICEBind       string   `yaml:"ice_bind"`
	ICEPort       int      `yaml:"ice_port"`
	PublicAddress string   `yaml:"public_address"`
	PublicPort    int      `yaml:"public_port"`
	ICEServers    []string `yaml:"ice_servers"`
	// TURNSecret is the text of turn_secret_file.
	TURNSecret       string         `yaml:"turn_secret"`
	TURNUsername     string         `yaml:"turn_username"`
	TURNLifetime     time.Duration  `yaml:"turn_lifetime"`
	MinBitrate       int            `yaml:"min_bitrate"`
	StartBitrate     *int           `yaml:"start_bitrate"`
	MaxBitrate       int            `yaml:"max_bitrate"`
	KeyframeInterval *time.Duration `yaml:"keyframe_interval"`
	PlayoutDelay     time.Duration  `yaml:"playout_delay"`
	MaxSpectators    *int           `yaml:"max_spectators"`
}

var (
	defaultAddress  = netip.MustParseAddr("10.0.0.1")
	clientAddresses = netip.MustParsePrefix("10.1.0.0/16")
)

// Machine returns the machine's addresses, besides loopback. Listing only loopback gives none.
func (n *Network) Machine() (addresses []netip.Addr) {
	if len(n.Addresses) == 0 {
		return []netip.Addr{defaultAddress}
	}
	for _, text := range n.Addresses {
		if address, err := netip.ParseAddr(text); err == nil && !address.IsLoopback() {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// Listening returns Listen, or zero if that is empty.
func (n *Network) Listening() netip.AddrPort {
	address, _ := netip.ParseAddrPort(n.Listen)
	return address
}

// OwnHost returns the host by which a client on the machine's network opens the page.
func (n *Network) OwnHost() string {
	listen, first := n.Listening(), append(n.Machine(), netip.AddrFrom4([4]byte{127, 0, 0, 1}))[0]
	switch {
	case !listen.IsValid():
		return first.String()
	case listen.Addr().IsUnspecified():
		return netip.AddrPortFrom(first, listen.Port()).String()
	}
	return n.Listen
}

// network checks the machine. The server checks its own settings when it starts.
func (c *checker) network(path string, n *Network) {
	seen := map[netip.Addr]bool{}
	for i, text := range n.Addresses {
		address, err := netip.ParseAddr(text)
		c.require(err == nil && address.Is4() && (address.IsGlobalUnicast() || address.IsLoopback()) && !clientAddresses.Contains(address) && !seen[address],
			path+".addresses."+strconv.Itoa(i), "give each IPv4 address once, such as 192.168.1.5; clients have those in %v", clientAddresses)
		seen[address] = true
	}
	listen := n.Listening()
	c.require(n.Listen == "" || listen.Addr().Is4() && listen.Port() != 0, path+".listen", "give an IPv4 address and a port, such as 0.0.0.0:8080")
	c.require(n.BusyPort >= 0 && n.BusyPort <= 65535, path+".busy_port", "give 1 to 65535")
}

func (c *checker) host(path, host string) {
	parsed, err := url.Parse("http://" + host)
	c.require(err == nil && parsed.Host == host, path, "give the host of the page's URL, such as localhost:8080")
}
