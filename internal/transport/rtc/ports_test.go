package rtc

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/transport/v5"
	"github.com/pion/webrtc/v4"
)

func TestRoutes(t *testing.T) {
	for _, c := range []struct {
		name, listen, host string
		config             Config
		want               string
	}{
		{"local", "127.0.0.1:8080", "localhost:8080", Config{}, "tcp 127.0.0.1:8080, udp 10.0.0.5:8080, udp 127.0.0.1:8080"},
		{"ssh -L", "127.0.0.1:8080", "[::1]:9000", Config{Bind: "127.0.0.1"}, "tcp 127.0.0.1:9000, udp 127.0.0.1:8080"},
		{"LAN", "[::]:8080", "10.0.0.5:8080", Config{}, "tcp 10.0.0.5:8080, udp 10.0.0.5:8080"},
		{"a name", "[::]:8080", "gpu.example", Config{}, "udp 10.0.0.5:8080, tcp 10.0.0.5:8080"},
		{"NAT, unset", "[::]:8080", "203.0.113.9:41000", Config{}, "tcp 203.0.113.9:41000, udp 203.0.113.9:41000, udp 10.0.0.5:8080, tcp 10.0.0.5:8080"},
		{"NAT", "[::]:8080", "gpu.example:41000", Config{PublicAddress: "203.0.113.9", PublicPort: 41000}, "udp 203.0.113.9:41000, tcp 203.0.113.9:41000"},
		{"behind a proxy", "127.0.0.1:8080", "gpu.example", Config{PublicAddress: "203.0.113.9"}, "udp 203.0.113.9:8080, tcp 203.0.113.9:8080"},
		{"NAT, by address", "[::]:8080", "203.0.113.9:8080", Config{PublicAddress: "203.0.113.9"}, "udp 203.0.113.9:8080, tcp 203.0.113.9:8080"},
		{"one address", "[::]:8080", "203.0.113.9:8080", Config{Bind: "10.0.0.5"}, "udp 10.0.0.5:8080, tcp 10.0.0.5:8080"},
	} {
		p := ports{config: c.config, http: netip.MustParseAddrPort(c.listen), port: 8080, tcp: &ice.TCPMuxDefault{}}
		p.own = []netip.Addr{netip.MustParseAddr("10.0.0.5"), loopback}
		p.bind, _ = netip.ParseAddr(c.config.Bind)
		p.public, _ = netip.ParseAddr(c.config.PublicAddress)
		if got := describe(p.routes(p.addresses(false), parseHost(Offer{Host: c.host}))); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

// sharedRig serves HTTP or TLS on loopback, with media on the same port.
func sharedRig(t *testing.T, config Config, start func(*httptest.Server)) (*rig, *httptest.Server) {
	r := newRig(t, config, Options{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "page") }))
	server.Listener = must(r.Share(server.Listener))
	start(server)
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	return r, server
}

// forward passes a new loopback port's TCP to an address, as ssh -L does.
func forward(t *testing.T, to string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	pipe := func(dst, src net.Conn) { _, _ = io.Copy(dst, src); dst.Close() }
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", to); err == nil {
				go pipe(near, far)
				go pipe(far, near)
			}
		}
	}()
	return listener.Addr().String()
}

func only(network webrtc.NetworkType) func(*webrtc.SettingEngine, *webrtc.Configuration) {
	return func(s *webrtc.SettingEngine, _ *webrtc.Configuration) {
		s.SetNetworkTypes([]webrtc.NetworkType{network})
	}
}

func (r *rig) playsAt(c *client, s *fakeSession) string {
	r.t.Helper()
	s.playOne()
	eventually(r.t, "the first frame shows", func() bool { return slices.Contains(c.shown.all(), 1) })
	remote := must(c.SCTP().Transport().ICETransport().GetSelectedCandidatePair()).Remote
	return fmt.Sprintf("%s %s:%d", remote.Protocol, remote.Address, remote.Port)
}

func TestOnePortCarriesThePageAndMedia(t *testing.T) {
	for _, start := range []func(*httptest.Server){(*httptest.Server).Start, (*httptest.Server).StartTLS} {
		r, server := sharedRig(t, DefaultConfig(), start)
		silent := must(net.Dial("tcp", r.host))
		defer silent.Close()
		s := newSession(1)
		if got := r.playsAt(r.join(s, only(webrtc.NetworkTypeUDP4)), s); got != "udp "+r.host {
			t.Errorf("played at %s", got)
		}
		if len(r.ports.udp) != 1 {
			t.Errorf("a loopback server with loopback clients listens on %v", r.ports.udp)
		}
		r.host, s = forward(t, r.host), newSession(2)
		c := r.join(s, only(webrtc.NetworkTypeTCP4))
		response, err := server.Client().Get(server.URL)
		check(t, err)
		if page := must(io.ReadAll(response.Body)); string(page) != "page" {
			t.Errorf("got %q", page)
		}
		response.Body.Close()
		server.Close()
		if got := r.playsAt(c, s); got != "tcp "+r.host {
			t.Errorf("after HTTP had closed, played at %s", got)
		}
	}
}

func TestAPrivateSocketIgnoresOtherMachines(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		r.ports.http = netip.AddrPortFrom(loopback, 8080)
		s, c := newSession(1), r.newClient().withChannel()
		answer := must(r.Answer(t.Context(), Offer{SDP: c.offer()}, s.admit))
		c.accept(t, answer)
		time.Sleep(5 * time.Second)
		if s.saw("opened") || !strings.Contains(answer.SDP, " 10.0.0.1 ") {
			t.Errorf("events %v after %s", s.events.all(), answer.SDP)
		}
	})
}

func TestATakenUDPPort(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	if taken, err := net.ListenPacket("udp", listener.Addr().String()); err == nil {
		defer taken.Close()
	}
	config := DefaultConfig()
	config.Port = int(addrPort(listener.Addr()).Port())
	if _, err := newRig(t, config, Options{}).Share(listener); err == nil || !strings.Contains(err.Error(), "UDP port is free") {
		t.Errorf("for a port that was asked for: %v", err)
	}
	r := newRig(t, DefaultConfig(), Options{})
	defer must(r.Share(listener)).Close()
	if !strings.Contains(r.log.String(), "is taken") {
		t.Errorf("log: %s", &r.log)
	}
}

func secretFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"ice_bind is":          func(c *Config) { c.Bind = "127.0.0.1:80" },
		"ice_port is":          func(c *Config) { c.Port = 70000 },
		"without public_addr":  func(c *Config) { c.PublicPort = 80 },
		"port in public_port":  func(c *Config) { c.PublicAddress = "203.0.113.9:80" },
		"nobody can connect":   func(c *Config) { c.PublicAddress = "0.0.0.0" },
		"bits a second":        func(c *Config) { c.MaxBitrate = 4000 },
		"entry 1 is not":       func(c *Config) { c.ICEServers = []string{"turn:name@127.0.0.1"} },
		"set turn_secret_file": func(c *Config) { c.ICEServers = []string{"turn:127.0.0.1"} },
		"must hold the secret": func(c *Config) { c.TURNSecretFile = secretFile(t, "\n") },
		"turn_secret_file: ":   func(c *Config) { c.TURNSecretFile = t.TempDir() + "/absent" },
	} {
		config := DefaultConfig()
		change(&config)
		if _, err := New(config, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The Host header ends up in the answer, which must stay one candidate to a line.
func FuzzHost(f *testing.F) {
	for _, host := range []string{"localhost:9000", "[fe80::1%25eth0]:80", "[::ffff:10.0.0.1]", "a.example:99999", "10.0.0.1:80\r\na=x"} {
		f.Add(host, false)
	}
	f.Fuzz(func(t *testing.T, host string, tls bool) {
		address := parseHost(Offer{Host: host, TLS: tls})
		if address.Port() == 0 {
			t.Fatalf("%q has no port", host)
		}
		if !address.IsValid() {
			return
		}
		line := route{true, address}.candidate(0)
		if _, err := ice.UnmarshalCandidate(line); err != nil || strings.ContainsAny(line, "\r\n%") {
			t.Errorf("%q is announced as %q: %v", host, line, err)
		}
	})
}

func TestAHostWithNoPortHasItsSchemes(t *testing.T) {
	if plain, secure := parseHost(Offer{Host: "10.0.0.1"}), parseHost(Offer{Host: "10.0.0.1", TLS: true}); plain.Port() != 80 || secure.Port() != 443 {
		t.Errorf("got %v and %v", plain, secure)
	}
}

func TestCandidatesGoInTheFirstSectionThatIsNotRejected(t *testing.T) {
	const answer = "v=0\r\no=- 1 2 IN IP4 0.0.0.0\r\ns=-\r\nt=0 0\r\nm=audio 0 RTP/AVP 0\r\nm=video 9 RTP/AVP 96\r\n"
	got := must(announce(answer, []route{{false, netip.MustParseAddrPort("10.0.0.1:80")}}))
	if !strings.HasPrefix(got, answer+"a=candidate:") {
		t.Error(got)
	}
}

func TestClosedPortsStayClosed(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		r.ports.close()
		if _, err := r.ports.reach(&parsedOffer{}); !errors.Is(err, ErrClosed) {
			t.Error(err)
		}
	})
}

func TestPionsOwnSocketsKeepToTheBoundAddressAndLoopback(t *testing.T) {
	allows := (&ports{bind: netip.MustParseAddr("10.0.0.1")}).filter()
	for address, want := range map[string]bool{"10.0.0.1": true, "127.0.0.1": true, "10.0.0.2": false} {
		if allows(net.ParseIP(address)) != want {
			t.Errorf("%s: got %v", address, !want)
		}
	}
}

// crowdedNet has a card with no address, and one with many. It notes the sizes of its sockets' buffers.
type crowdedNet struct {
	Net
	buffers []int
}

func (*crowdedNet) Interfaces() ([]*transport.Interface, error) {
	empty, full := transport.NewInterface(net.Interface{Flags: net.FlagUp}), transport.NewInterface(net.Interface{Flags: net.FlagUp})
	for i := range byte(2 * maxAddresses) {
		full.AddAddress(&net.IPAddr{IP: net.IPv4(10, 0, 0, 1+i)})
	}
	return []*transport.Interface{empty, full}, nil
}

func (n *crowdedNet) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	conn, err := n.Net.ListenUDP(network, address)
	return bufferedConn{conn, n}, err
}

type bufferedConn struct {
	transport.UDPConn
	net *crowdedNet
}

func (c bufferedConn) SetReadBuffer(bytes int) error { return c.SetWriteBuffer(bytes) }

func (c bufferedConn) SetWriteBuffer(bytes int) error {
	c.net.buffers = append(c.net.buffers, bytes)
	return nil
}

func TestSocketsAreBoundedAndHaveRoomForKeyframes(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		crowded := &crowdedNet{Net: r.Net}
		if own := must(ownAddresses(crowded)); len(own) != maxAddresses+1 || own[maxAddresses] != loopback {
			t.Errorf("the machine has %v", own)
		}
		r.ports.Net = crowded
		if check(t, r.ports.listenUDP(loopback, new(0))); len(crowded.buffers) != 2 || slices.Min(crowded.buffers) < 1<<20 {
			t.Errorf("the buffers have %v bytes", crowded.buffers)
		}
	})
}

func TestAPrivateSocketHearsItsOwnMachine(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		socket := must(r.Net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(10, 0, 0, 1), Port: 9}))
		defer socket.Close()
		check(t, socket.SetReadDeadline(time.Now().Add(time.Second)))
		must(socket.WriteTo([]byte("x"), socket.LocalAddr()))
		_, _, err := localOnly{socket, r.ports.own}.ReadFrom(make([]byte, 1))
		check(t, err)
	})
}
