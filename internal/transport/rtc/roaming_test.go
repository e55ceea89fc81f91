package rtc

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/transport/v5"
	"github.com/pion/webrtc/v4"
)

// rebinding shows the server every client's port moved by `shift`, and drops what goes to the old one.
type rebinding struct {
	Net
	shift atomic.Int64
}

func (n *rebinding) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	conn, err := n.Net.ListenUDP(network, address)
	return reboundConn{conn, n}, err
}

type reboundConn struct {
	transport.UDPConn
	nat *rebinding
}

func (c reboundConn) ReadFrom(buffer []byte) (int, net.Addr, error) {
	n, from, err := c.UDPConn.ReadFrom(buffer)
	if err == nil {
		from = &net.UDPAddr{IP: from.(*net.UDPAddr).IP, Port: from.(*net.UDPAddr).Port + int(c.nat.shift.Load())}
	}
	return n, from, err
}

func (c reboundConn) WriteTo(data []byte, to net.Addr) (int, error) {
	return c.UDPConn.WriteTo(data, &net.UDPAddr{IP: to.(*net.UDPAddr).IP, Port: to.(*net.UDPAddr).Port - int(c.nat.shift.Load())})
}

func TestThePictureComesBackWhenANATRebinds(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		nat := &rebinding{Net: r.Net}
		r.ports.Net = nat
		s := newSession(1)
		c := r.join(s)
		for range 2 {
			s.play(32)
			nat.shift.Add(1000)
			s.play(48)
			c.askForKeyframe()
			s.play(16)
			if shown := c.shown.all(); !slices.Contains(shown, int(s.played)) {
				t.Fatalf("frame %d was played, and %v shown; %+v", s.played, shown, r.Totals())
			}
		}
	})
}

func TestAPrivateAddressOnPort443GetsAPortThatChromiumTakes(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		r.ports.http, r.ports.port = netip.MustParseAddrPort("10.0.0.1:443"), 443
		s, c := newSession(1), r.newClient().withChannel()
		answer := must(r.Answer(t.Context(), Offer{SDP: c.offer(), Host: "10.0.0.1", TLS: true}, s.admit))
		lines := slices.DeleteFunc(strings.SplitAfter(answer.SDP, "\n"), func(line string) bool { return strings.Contains(line, " 443 typ") })
		c.accept(t, Answer{SDP: strings.Join(lines, "")})
		eventually(t, "the channel opens", func() bool { return s.saw("opened") })
	})
}

func TestOnlyACheckFromElsewhereToTheSocketInUseIsAMove(t *testing.T) {
	candidate := func(network, address string, port int) ice.Candidate {
		return must(ice.NewCandidateHost(&ice.CandidateHostConfig{Network: network, Address: address, Port: port}))
	}
	local, remote := candidate("udp", "10.0.0.1", 80), candidate("udp", "10.0.0.2", 5000)
	for name, c := range map[string]struct {
		to, from ice.Candidate
		silence  time.Duration
		want     bool
	}{
		"another port":      {local, candidate("udp", "10.0.0.2", 5001), movedAfter, true},
		"another address":   {local, candidate("udp", "10.0.0.3", 5000), movedAfter, true},
		"still heard":       {local, candidate("udp", "10.0.0.2", 5001), movedAfter - 1, false},
		"the same":          {local, remote, time.Minute, false},
		"to another socket": {candidate("udp", "10.0.0.9", 80), candidate("udp", "10.0.0.2", 5001), time.Minute, false},
		"to the TCP port":   {candidate("tcp", "10.0.0.1", 80), candidate("tcp", "10.0.0.2", 5001), time.Minute, false},
	} {
		var r roaming
		r.moved(remote.LastReceived(), local, remote)
		r.selected.Store(&webrtc.ICECandidatePair{
			Local:  &webrtc.ICECandidate{Protocol: webrtc.ICEProtocolUDP, Address: "10.0.0.1", Port: 80},
			Remote: &webrtc.ICECandidate{Protocol: webrtc.ICEProtocolUDP, Address: "10.0.0.2", Port: 5000},
		})
		if r.moved(remote.LastReceived().Add(c.silence), c.to, c.from) != c.want {
			t.Errorf("%s: moved is %v", name, !c.want)
		}
	}
	var r roaming
	for port := range 3 * maxRemotes {
		from := candidate("udp", "10.0.0.2", 1+port)
		r.moved(time.Time{}, local, from)
		r.moved(time.Time{}, local, from)
	}
	if len(r.remotes) != maxRemotes+1 || r.remotes[0] == r.remotes[1] {
		t.Errorf("%d addresses are remembered", len(r.remotes))
	}
}
