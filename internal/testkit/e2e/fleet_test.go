package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// startFleet runs the shipped HAProxy configuration, with only its addresses changed.
func startFleet(t *testing.T, args ...string) (address string, servers map[string]*server) {
	t.Helper()
	haproxy := needs.Program(t, "haproxy")
	shipped, err := os.ReadFile(filepath.Join(needs.Root(), "docs/deploy/haproxy.cfg"))
	if err != nil {
		t.Fatal(err)
	}
	config := strings.Replace(string(shipped), "bind :80", "bind fd@3", 1)
	servers = map[string]*server{}
	for i, name := range []string{"a", "b", "c"} {
		servers[name] = servePattern(t, args...)
		config = strings.ReplaceAll(config, fmt.Sprintf("10.0.0.%d:8080", i+1), "127.0.0.1:"+servers[name].port)
	}
	if strings.Contains(config, "10.0.0.") || !strings.Contains(config, "fd@3") {
		t.Fatal("the configuration has an address that this test does not replace")
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	command := exec.Command(haproxy, "-db", "-f", writeFile(t, "haproxy.cfg", config))
	command.ExtraFiles = []*os.File{socket}
	startProcess(t, command)
	return "http://" + listener.Addr().String(), servers
}

func TestAFleetFillsEveryPlaceAndResumesAtHome(t *testing.T) {
	t.Parallel()
	fleet, servers := startFleet(t, "--resume-grace", "5m")
	players, sessions := map[string]*client{}, map[string]answer{}
	for range servers {
		player, session := play(t, fleet)
		players[session.server], sessions[session.server] = player, session
	}
	if len(players) != len(servers) {
		t.Fatalf("three players went to %d servers", len(players))
	}
	if got := newClient(t).offer(t, fleet+offerPath, ""); got.Code != "full" {
		t.Errorf("a fourth offer was answered %d %s", got.status, got.Code)
	}

	// The order is not that of the round robin.
	for _, name := range []string{"c", "c", "b", "a"} {
		players[name].close()
		players[name] = newClient(t)
		got := players[name].offer(t, fleet+offerPath+"?server="+name, sessions[name].ResumeToken)
		players[name].join(t, got)
		if got.SessionID != sessions[name].SessionID {
			t.Errorf("the session of %s resumed as %+v", name, got.SessionID)
		}
	}
	status, _, header, err := call(http.MethodPost, fleet+"/whep/"+sessions["b"].SessionID+"?server=b", "", "application/sdp", newViewer(t).sdp(t))
	if status != http.StatusCreated {
		t.Fatalf("a spectator was answered %d %v", status, err)
	}
	if status, _, _, err := call(http.MethodDelete, fleet+header.Get("Location"), "", "", ""); status != http.StatusOK {
		t.Errorf("the spectator's DELETE was answered %d %v", status, err)
	}
}

func TestAFleetTriesAnotherServerWhenItsChecksAreStale(t *testing.T) {
	t.Parallel()
	fleet, servers := startFleet(t)
	late := newClient(t)
	late.sdp(t)
	others := []*client{newClient(t), newClient(t)}
	for i, name := range []string{"a", "b"} {
		others[i].offer(t, servers[name].url+offerPath, "")
	}
	if got := late.offer(t, fleet+offerPath, ""); got.status != http.StatusOK || got.server != "c" {
		t.Errorf("the offer was answered %d %s by %q", got.status, got.Code, got.server)
	}
}

func TestThePlayerOfAKilledServerGetsAPlaceAgain(t *testing.T) {
	t.Parallel()
	fleet, servers := startFleet(t, "--resume-grace", "5m")
	page := startChromium(t).open(fleet)
	page.waitState("playing")
	home := func() string {
		link, _ := url.Parse(evaluate[string](page, "share.href"))
		return link.Query().Get("server")
	}
	leaver, freed := play(t, fleet)
	stayer, _ := play(t, fleet)

	servers[home()].kill()
	page.waitState("busy")
	leaver.send(message{"type": "disconnect"})
	page.playsPattern()
	if home() != freed.server {
		t.Errorf("the page plays on %q, and the free place was on %q", home(), freed.server)
	}
	stayer.waitFrames(t, 4)
}
