package fuzz

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
)

// One run in reachEvery is about getting to the server, and not about play. It is short, and costs little more than a core run.
const reachEvery = 7

// madeForReach returns the scenario of such a run, or nil.
func (c *campaign) madeForReach(number int) *scenario.Scenario {
	if number%reachEvery != reachEvery-1 || c.Fidelity == scenario.Core || !c.subject.isPattern || c.Check != nil {
		return nil
	}
	return rapid.Custom(func(t *rapid.T) *scenario.Scenario { return (&swarm{t: t}).reach() }).Example(int(c.Seed<<20>>1) + number)
}

// reach has one player, and perhaps a spectator, of unusual kinds, on a server with any
// network settings. Strangers send raw offers and hellos, and the doctor examines other machines.
func (s *swarm) reach() *scenario.Scenario {
	world := scenario.Default()
	world.Seed, world.Duration, world.Checks.Floors = uint64(s.evenly(1, 9999)), 4*time.Second, true
	world.Model.Size, world.Model.StepTime = media.Size{Width: s.evenly(31, 32), Height: s.evenly(23, 24)}, 50*ms
	if s.coin() {
		world.Model.Audio = &pattern.Audio{Rate: oneOf(s, 48000, 16000), Channels: s.evenly(1, 2)}
	}
	server := &world.Server
	server.MaxWaiting, server.ConnectTimeout, server.Network = oneOf(s, 20, 20, 20, 0), 1500*ms, s.network()
	if s.seldom() {
		server.MaxMessageBytes = oneOf(s, 256, 2<<20)
	}
	player := s.visitor("player", &server.Network, scenario.Connect, 0)
	world.Clients = append(world.Clients, s.troubled(player, world))
	if most := server.Network.MaxSpectators; s.seldom() && (most == nil || *most > 1) {
		world.Clients = append(world.Clients, s.visitor("spectator", &server.Network, scenario.Watch, time.Second))
	}
	if s.coin() {
		world.Clients = append(world.Clients, s.cutOff(&server.Network))
	}
	for i := range 3 {
		world.Clients = append(world.Clients, s.stranger(fmt.Sprint("stranger", i+1), &server.Network))
	}
	if s.seldom() {
		crowd := s.visitor("crowd", &server.Network, scenario.Connect, time.Second)
		crowd.Copies, crowd.MeanGap, crowd.Stay = 2, 500*ms, 300*ms
		world.Clients = append(world.Clients, crowd)
	}
	for i := range 6 {
		at := time.Duration(i) * 110 * ms
		server.Script = append(server.Script, scenario.ServerAction{At: at, Do: scenario.Doctor, Network: new(s.patient())})
	}
	if s.seldom() {
		server.Script = append(server.Script, scenario.ServerAction{At: s.span(2*time.Second, 3*time.Second), Do: scenario.Shutdown})
	}
	expectVideo(world)
	return world
}

// expectVideo holds the player, and any spectator who is sure of a seat, to a true picture that lasts.
func expectVideo(world *scenario.Scenario) {
	r, player := recovery{Scenario: world}, &world.Clients[0]
	leaves := slices.ContainsFunc(player.Script, func(a scenario.Action) bool { return a.Do == scenario.Disconnect || a.Do == scenario.Vanish })
	lasts := !leaves && !r.shutsDown()
	for _, client := range world.Clients {
		switch isLossy := client.Link.Down.Loss != nil; {
		case client.Name == player.Name && lasts && !isLossy:
			r.expect(client.Name, "frames_recent >= 30")
		case client.Name == "spectator" && lasts && world.Server.Network.MaxSpectators == nil:
			r.expect(client.Name, "frames_shown > 0")
		}
		r.expect(client.Name, "frames_wrong == 0")
	}
}

// visitor returns a client with quirks, that comes by a way which the manual says works.
func (s *swarm) visitor(name string, n *scenario.Network, verb scenario.Verb, at time.Duration) scenario.Client {
	client := scenario.NewClient(name, scenario.Action{At: at, Do: verb})
	listen := n.Listening().Addr()
	udp, tcp := n.BusyPort == 0 && n.ICEBind != "127.0.0.1", listen.IsValid() && n.ICEBind != "127.0.0.1"
	switch {
	case listen.IsLoopback():
		client.Host, udp, tcp = oneOf(s, "localhost:9000", n.Listen), false, true
	case n.PublicAddress != "":
		client.Host = "play.example"
		udp = udp && (listen.IsValid() || n.ICEPort != 0 || n.PublicPort == 0)
	case n.ICEBind != "" && n.ICEBind != "0.0.0.0" && listen.IsValid():
		client.Host = fmt.Sprint(n.ICEBind, ":", n.Listening().Port())
	case listen.IsValid() && s.coin():
		client.Host = "203.0.113.10:9000"
	}
	if !udp && !tcp || len(n.ICEServers) > 0 && n.PublicAddress == "" || s.seldom() {
		client.Transport = scenario.WebSocket
		if s.usually() {
			client.Quirks = scenario.Quirks{scenario.Lossless}
		}
		return client
	}
	if !udp || tcp && s.seldom() {
		client.Quirks = scenario.Quirks{scenario.NoUDP}
	}
	for _, quirk := range []scenario.Quirk{
		scenario.NoRTX, scenario.NoNACK, scenario.NoFeedback, scenario.NoAudio, scenario.FIR, scenario.DTLSClient, scenario.TwoChannels, scenario.HighIDs,
	} {
		if s.seldom() {
			client.Quirks = append(client.Quirks, quirk)
		}
	}
	return client
}

// troubled gives a player a lossy link, or a NAT that moves it, for as long as it takes to see that it plays on.
func (s *swarm) troubled(player scenario.Client, world *scenario.Scenario) scenario.Client {
	add := func(action scenario.Action) { player.Script = append(player.Script, action) }
	add(scenario.Action{At: s.span(time.Second, 2*time.Second), Do: scenario.PLI})
	if s.seldom() { // Its first word comes after connect_timeout.
		player.Quirks = append(player.Quirks, scenario.NoStep)
		add(scenario.Action{At: 1800 * ms, Do: scenario.Tap, Key: "w"})
	} else if player.Transport == scenario.WebSocket { // These only look like feedback, and are the session's to judge.
		add(scenario.Action{At: time.Second, Do: scenario.Send, Text: oneOf(s, `{"type":"ack","seq":"1"}`, `{"type":"heartbeat","note":"keyframe"}`)})
		add(scenario.Action{At: time.Second, Do: scenario.Send, Text: `{"type":"ack"}`, Bytes: 129})
	}
	usesUDP := player.Transport == scenario.WebRTC && !player.Quirks.Has(scenario.NoUDP)
	switch {
	case usesUDP && s.coin():
		add(scenario.Action{At: s.span(time.Second, 2*time.Second), Do: scenario.Roam, Every: s.span(ms, 3*time.Second), Times: s.evenly(1, 2)})
		world.Duration = 14 * time.Second
	case s.coin():
		player.Link.Down = scenario.OneWay{Loss: new(scenario.Percent(s.evenly(0, 10))), Jitter: new(s.span(0, 20*ms))}
	case s.coin():
		add(scenario.Action{At: s.span(2*time.Second, 3*time.Second), Do: oneOf(s, scenario.Disconnect, scenario.Vanish)})
	}
	return player
}

// cutOff returns a client whose link fails one way, in the middle of its handshake.
func (s *swarm) cutOff(n *scenario.Network) scenario.Client {
	const at = 500 * ms
	client := s.visitor("unlucky", n, scenario.Connect, at)
	if n.Listening().Addr().IsLoopback() && len(n.Machine()) > 0 && len(n.ICEServers) == 0 && s.coin() { // through a proxy, on another machine
		client.Host, client.Transport, client.Quirks = n.Machine()[0].String(), scenario.WebRTC, nil
	}
	var change scenario.LinkChange
	*oneOf(s, &change.Up, &change.Down) = &scenario.OneWay{Loss: new(scenario.Percent(100))}
	client.Script = append(client.Script, scenario.Action{At: at + s.span(21*ms, 240*ms), Do: scenario.ChangeLink, LinkChange: change})
	return client
}

func (s *swarm) stranger(name string, n *scenario.Network) scenario.Client {
	client := scenario.NewClient(name)
	client.Host = oneOf(s, "", "", "localhost:9000", "127.0.0.1:8080", "app.LOCALHOST.:81", "[::1]:8080", "0.0.0.0:8080", "play.example", "play.example", "play.example:8443",
		"203.0.113.10", "203.0.113.10:443", "203.0.113.10:1023", "192.168.7.7:80", "100.64.3.3:443", "192.168.7.7:1024")
	if machine := n.Machine(); len(machine) > 0 && s.seldom() {
		client.Host = netip.AddrPortFrom(oneOf(s, machine...), max(n.Listening().Port(), 80)).String()
	}
	for range 6 {
		action := oneOf(s, (*swarm).rawOffer, (*swarm).rawOffer, (*swarm).rawWHEP, (*swarm).rawHello, (*swarm).rawHello, (*swarm).rawBytes)(s)
		action.At = s.span(600*ms, 3500*ms)
		client.Script = append(client.Script, action)
	}
	slices.SortStableFunc(client.Script, func(a, b scenario.Action) int { return int(a.At - b.At) })
	return client
}
