package inspect

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/network"
)

var loopback = netip.MustParseAddr("127.0.0.1")

// machine is the server's settings, with those that are addresses read. Each may be zero.
type machine struct {
	*scenario.Network
	listen       netip.AddrPort
	bind, public netip.Addr
}

func newMachine(settings *scenario.Network) machine {
	m := machine{Network: settings, listen: settings.Listening()}
	if bind, _ := netip.ParseAddr(settings.ICEBind); !bind.IsUnspecified() {
		m.bind = bind
	}
	if m.public, _ = netip.ParseAddr(settings.PublicAddress); strings.HasSuffix(settings.PublicAddress, ".example") && hostName.MatchString(settings.PublicAddress) {
		m.public = network.OutsideIP
	}
	return m
}

func (m *machine) lifetime() time.Duration { return cmp.Or(m.TURNLifetime, time.Hour) }

// usesServers reports whether the server looks for addresses of its own, and is not ICE-lite.
func (m *machine) usesServers() bool { return len(m.ICEServers) > 0 && m.PublicAddress == "" }

// forItself reports whether nothing in the settings says that other machines are to reach it.
func (m *machine) forItself() bool {
	return m.listen.Addr().IsLoopback() && !m.bind.IsValid() && m.PublicAddress == "" && len(m.ICEServers) == 0
}

// mediaAddresses returns where a client's UDP must be taken.
func (m *machine) mediaAddresses(clientHasLoopback bool) []netip.Addr {
	switch listen, all := m.listen.Addr(), m.Machine(); {
	case m.bind.IsValid():
		return []netip.Addr{m.bind}
	case listen.IsGlobalUnicast():
		return []netip.Addr{listen}
	case m.forItself() && clientHasLoopback:
		return []netip.Addr{loopback}
	default:
		return append(slices.Clip(all[:min(len(all), 12)]), loopback)
	}
}

// portIsBusy reports whether the UDP port that the settings ask for is another program's.
func (m *machine) portIsBusy() bool {
	return m.BusyPort != 0 && m.BusyPort == cmp.Or(m.ICEPort, int(m.listen.Port()))
}

// ReadHost returns the address in a URL's host, which for a name other than the machine's own is zero.
func ReadHost(host string) (netip.Addr, int) {
	parsed := url.URL{Host: strings.ToLower(host)}
	address, _ := netip.ParseAddr(parsed.Hostname())
	labels := strings.Split(strings.TrimSuffix(parsed.Hostname(), "."), ".")
	if labels[len(labels)-1] == "localhost" || address.IsUnspecified() || address == netip.IPv6Loopback() {
		address = loopback
	}
	return address, cmp.Or(number(parsed.Port()), 80)
}

func isPublic(address netip.Addr) bool {
	return address.IsValid() && !slices.ContainsFunc([]string{"10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"},
		func(block string) bool { return netip.MustParsePrefix(block).Contains(address) })
}

func chromiumSendsTo(address netip.Addr, port int) bool {
	return port > 1023 || isPublic(address) && slices.Contains([]int{80, 443}, port)
}
