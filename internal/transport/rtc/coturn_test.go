package rtc

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func startCoturn(t *testing.T, secret string) (address string) {
	program, folder := needs.Program(t, "turnserver"), t.TempDir()
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address = free.Addr().String()
	free.Close()
	coturn := exec.CommandContext(t.Context(), program, "-n", "--no-cli", "--no-tls", "--no-dtls", "--relay-threads=1",
		"--listening-ip=127.0.0.1", "--relay-ip=127.0.0.1", fmt.Sprint("--listening-port=", addrPort(free.Addr()).Port()),
		"--allow-loopback-peers", "--realm=test", "--use-auth-secret", "--static-auth-secret="+secret,
		"--log-file=stdout", "--pidfile="+filepath.Join(folder, "pid"), "--db="+filepath.Join(folder, "db"))
	check(t, coturn.Start())
	t.Cleanup(func() { _ = coturn.Wait() })
	eventually(t, "coturn listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

func TestCoturn(t *testing.T) {
	address := startCoturn(t, "open sesame")
	config := DefaultConfig()
	config.Bind, config.TURNSecretFile = "127.0.0.1", secretFile(t, "\ufeffopen sesame\r\n")
	config.ICEServers = []string{"stun:" + address, "turn:" + address, "turn:" + address + "?transport=tcp"}

	t.Run("a client plays through the relay alone", func(t *testing.T) {
		r, s := newRig(t, config, Options{}), newSession(1)
		server := r.ICEServers()[1]
		c := r.join(s, func(_ *webrtc.SettingEngine, c *webrtc.Configuration) {
			c.ICETransportPolicy = webrtc.ICETransportPolicyRelay
			c.ICEServers = []webrtc.ICEServer{{URLs: server.URLs, Username: server.Username, Credential: server.Credential}}
		})
		r.playsAt(c, s)
		if answer := c.RemoteDescription().SDP; !strings.Contains(answer, "typ relay") || strings.Contains(answer, "ice-lite") {
			t.Errorf("the server has no relay of its own: %s", answer)
		}
	})

	wrong, past := config, shiftedClock{clock.New(), -2 * config.TURNLifetime}
	wrong.TURNSecretFile = secretFile(t, "guess")
	for name, c := range map[string]struct {
		config Config
		clock  clock.Clock
		relays bool
	}{"fresh credentials": {config, nil, true}, "a wrong secret": {wrong, nil, false}, "expired credentials": {config, past, false}} {
		t.Run(name, func(t *testing.T) {
			findings := Check(t.Context(), c.config, "127.0.0.1:0", Options{Clock: c.clock})
			if got := findings[len(findings)-3:]; !got[0].OK || got[1].OK != c.relays || got[2].OK != c.relays {
				t.Errorf("got %v", findings)
			}
		})
	}
}

type shiftedClock struct {
	clock.Clock
	by time.Duration
}

func (c shiftedClock) Now() time.Time { return c.Clock.Now().Add(c.by) }
