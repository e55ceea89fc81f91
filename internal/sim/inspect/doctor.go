package inspect

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/network"
)

// Finding is a line of worldtick doctor.
type Finding struct {
	OK   bool
	Text string
}

func (f Finding) String() string {
	if f.OK {
		return "ok: " + f.Text
	}
	return "FAIL: " + f.Text
}

var (
	// serverURL follows RFC 7064 and 7065, in which only TURN has a transport.
	serverURL = regexp.MustCompile(`^(stuns?:([\w.-]+|\[[\da-f:]+\])(?::(\d+))?|turns?:([\w.-]+|\[[\da-f:]+\])(?::(\d+))?(\?transport=(udp|tcp))?)$`)
	hostName  = regexp.MustCompile(`^[\w.-]{1,253}$`)
)

// wrongSettings returns words for each reason that a server with these settings cannot start.
func (m *machine) wrongSettings() (words []string) {
	add := func(wrong bool, word string) {
		if wrong {
			words = append(words, word)
		}
	}
	outside := func(value, least, most int) bool { return value < least || value > most }
	bind, err := netip.ParseAddr(m.ICEBind)
	add(m.ICEBind != "" && (err != nil || bind.Zone() != ""), "ice_bind")
	add(outside(m.ICEPort, 0, 65535), "ice_port")
	add(outside(m.PublicPort, 0, 65535) || m.PublicPort != 0 && m.PublicAddress == "", "public_port")
	least := cmp.Or(m.MinBitrate, 100_000)
	add(least < 10_000 || outside(cmp.Or(m.MaxBitrate, 8_000_000), least, 1e9), "min_bitrate")
	add(m.StartBitrate != nil && *m.StartBitrate < 1, "start_bitrate")
	add(m.KeyframeInterval != nil && *m.KeyframeInterval < 0, "keyframe_interval")
	add(outside(int(m.PlayoutDelay), 0, int(10*time.Second)), "playout_delay")
	add(m.MaxSpectators != nil && *m.MaxSpectators < 0, "max_spectators")
	add(m.lifetime() < time.Minute, "turn_lifetime")
	for index, url := range m.ICEServers {
		parts := serverURL.FindStringSubmatch(url)
		add(parts == nil || outside(number(cmp.Or(parts[3], parts[5], "1")), 1, 65535) || len(parts[2]+parts[4]) > 253, fmt.Sprint("ice_servers entry ", index+1, " "))
		add(strings.HasPrefix(url, "turn") && m.TURNSecret == "", "turn_secret_file")
	}
	secret := strings.TrimSpace(m.TURNSecret)
	add(m.TURNSecret != "" && (secret == "" || strings.Contains(secret, "\n") || len(m.TURNSecret) > 4096), "turn_secret_file")
	switch {
	case m.PublicAddress == "":
	case m.public.IsValid():
		add(m.public.IsUnspecified() || m.public.IsMulticast(), "nobody can connect")
	case hostName.MatchString(m.PublicAddress):
		add(true, "does not resolve")
	default:
		add(true, "give an IP address or a host name")
	}
	return words
}

// Examined takes what the doctor found of a machine, on a network of its own.
func (i *Inspector) Examined(settings *scenario.Network, n *network.Network, findings []Finding) {
	i.requireClosed(n, "the doctor")
	m := newMachine(settings)
	if words := m.wrongSettings(); len(words) > 0 {
		isNamed := func(word string) bool { return strings.Contains(findings[0].Text, word) }
		i.require(len(findings) == 1 && !findings[0].OK && slices.ContainsFunc(words, isNamed), Diagnosis, "the doctor says %v of settings with the faults %q", findings, words)
		return
	}
	want := m.portFindings()
	for _, url := range m.ICEServers {
		if url == "stun:"+network.STUNServer.String() && m.reachesSTUN() {
			want = append(want, Finding{true, "gave the srflx address " + network.OutsideIP.String()})
		} else if strings.HasPrefix(url, "turn") {
			want = append(want, Finding{false, "gave no relay address; check its name, its port, the firewall, the secret"})
		} else {
			want = append(want, Finding{false, "gave no srflx address"})
		}
	}
	i.require(slices.EqualFunc(findings, want, func(got, want Finding) bool { return got.OK == want.OK && strings.Contains(got.Text, want.Text) }),
		Diagnosis, "the doctor says %v, and should say %v", findings, want)
}

func (m *machine) portFindings() []Finding {
	has := func(address netip.Addr) bool { return address.IsLoopback() || slices.Contains(m.Machine(), address) }
	listen := m.listen.Addr()
	switch {
	case !listen.IsUnspecified() && !has(listen):
		return []Finding{{false, "cannot listen on"}}
	case m.bind.IsValid() && !has(m.bind) || m.portIsBusy() && m.ICEPort != 0:
		return []Finding{{false, "cannot open the media port"}}
	}
	findings := []Finding{{true, "media is announced at " + m.announced()}}
	if m.portIsBusy() {
		findings = append(findings, Finding{false, fmt.Sprintf("UDP port %d is taken", m.BusyPort)})
	}
	switch {
	case listen.IsLoopback() && len(m.Machine()) == 0:
		return append(findings, Finding{true, "only loopback"})
	case listen.IsLoopback() && !m.public.IsValid():
		return append(findings, Finding{true, fmt.Sprintf("ssh -L %d:%v", m.listen.Port(), m.listen)})
	case m.bind.IsLoopback():
		return append(findings, Finding{false, "leave out --ice-bind"})
	case len(m.ICEServers) == 0 && !isPublic(m.public) && (m.public.IsValid() || !slices.ContainsFunc(m.mediaAddresses(true), isPublic)):
		return append(findings, Finding{true, "inside addresses"})
	}
	return findings
}

// announced lists the first four routes, unless the system chooses some of their ports.
func (m *machine) announced() string {
	var sockets []netip.AddrPort
	for _, address := range m.mediaAddresses(true) {
		sockets = append(sockets, netip.AddrPortFrom(address, uint16(cmp.Or(m.ICEPort, int(m.listen.Port())))))
	}
	host := ""
	if m.listen.Addr().IsLoopback() {
		host = m.Listen
	}
	routes, err := m.expectedRoutes(sockets, host, true)
	if err != nil || m.portIsBusy() {
		return ""
	}
	var names []string
	for _, route := range routes {
		names = append(names, route.String())
	}
	if len(names) > 4 {
		names = append(names[:4], fmt.Sprint(len(names)-4, " more"))
	}
	return strings.Join(names, ", ")
}
