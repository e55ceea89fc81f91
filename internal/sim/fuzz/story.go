package fuzz

import (
	"fmt"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
)

// story writes one client's script, an episode at a time. Repeating lines run
// on behind later episodes, so that faults overlap.
type story struct {
	*swarm
	*plan
	now    time.Duration
	script []scenario.Action
}

var episodes = []struct {
	needs kind
	tell  func(*story)
}{
	{stuckKeys, (*story).holdKey},
	{textEvents, (*story).textEvent},
	{analogInput, (*story).analog},
	{resets, (*story).reset},
	{reloads, (*story).reload},
	{goodbyes, func(s *story) { s.leave(scenario.Disconnect) }},
	{vanishings, func(s *story) { s.leave(scenario.Vanish) }},
	{strayOffers, (*story).strayOffer},
	{badMessages, (*story).badMessage},
	{floods, (*story).flood},
	{blackouts, (*story).blackout},
	{keyframeStorms, (*story).keyframeStorm},
	{lossyLinks, (*story).changeLink},
}

func (s *swarm) cast(p *plan) {
	players := 1
	if s.on[crowds] || s.on[waitingLines] {
		players = s.evenly(2, p.world.Server.MaxSessions+p.world.Server.MaxWaiting+1)
	}
	for i := range players {
		name := fmt.Sprintf("p%d", i+1)
		p.world.Clients = append(p.world.Clients, scenario.Client{Name: name, Link: s.link(p.world.Fidelity), Script: s.player(p)})
		if s.coin() {
			p.stayers = append(p.stayers, name)
		}
	}
	if s.on[spectators] && p.world.Fidelity == scenario.Full {
		p.watched = true
		for i := range s.evenly(1, 2) {
			name := fmt.Sprintf("spectator%d", i+1)
			p.world.Clients = append(p.world.Clients, scenario.Client{Name: name, Link: s.link(scenario.Full), Script: s.spectator(p)})
		}
	}
}

func (s *swarm) player(p *plan) []scenario.Action {
	menu := []func(*story){(*story).taps}
	for _, episode := range episodes {
		if s.on[episode.needs] {
			menu = append(menu, episode.tell)
		}
	}
	teller := &story{swarm: s, plan: p, now: oneOf(s, 0, s.span(0, 4*time.Second))}
	teller.add(scenario.Action{Do: scenario.Connect})
	for range s.evenly(1, 12) {
		teller.pause()
		oneOf(s, menu...)(teller)
	}
	return teller.script
}

func (s *swarm) spectator(p *plan) []scenario.Action {
	teller := &story{swarm: s, plan: p}
	for range s.evenly(1, 3) {
		teller.now += s.span(0, 4*time.Second)
		teller.add(scenario.Action{Do: scenario.Watch, Of: oneOf(s, "", p.world.Clients[0].Name)})
		teller.pause()
		oneOf(s, (*story).keyframeStorm, (*story).blackout, (*story).changeLink)(teller)
		teller.pause()
		teller.add(scenario.Action{Do: oneOf(s, scenario.Disconnect, scenario.Vanish, scenario.PLI)})
	}
	return teller.script
}

func (s *swarm) link(fidelity scenario.Fidelity) scenario.Link {
	link := scenario.DefaultLink()
	if s.on[slowLinks] {
		link.Delay, link.Jitter = oneOf(s, 0, s.span(0, 200*ms)), oneOf(s, 0, s.span(0, 80*ms))
	}
	if fidelity == scenario.Core {
		return link
	}
	if s.on[slowLinks] {
		link.Rate = oneOf(s, link.Rate, scenario.Bitrate(1000*s.evenly(100, 2000)))
	}
	if s.on[lossyLinks] {
		share := func() scenario.Percent { return scenario.Percent(oneOf(s, 0, s.between(1, 20))) }
		link.Loss, link.Reorder, link.Duplicate = share(), share(), share()
	}
	return link
}

func (s *story) add(action scenario.Action) {
	action.At = s.now
	s.script = append(s.script, action)
}

// pause is as likely to be within a round trip as within a chunk or across several.
func (s *story) pause() {
	s.now += s.span(0, oneOf(s.swarm, 0, 100*ms, time.Second, 4*time.Second))
}

// repeated makes a line run up to most times, or leaves it to run once.
func (s *story) repeated(action scenario.Action, every time.Duration, most int) scenario.Action {
	if s.coin() {
		action.Every, action.Times = s.span(every/4, every), s.evenly(2, most)
	}
	return action
}

func (s *story) key() string { return oneOf(s.swarm, s.keys...) }

func (s *story) taps() {
	hold := s.span(0, oneOf(s.swarm, 10*ms, 1500*ms))
	s.add(s.repeated(scenario.Action{Do: scenario.Tap, Key: s.key(), Hold: &hold}, 1200*ms, 6))
}

func (s *story) holdKey() {
	key := oneOf(s.swarm, s.key(), s.key(), "ArrowUp", "W", "F13")
	s.add(scenario.Action{Do: oneOf(s.swarm, scenario.KeyDown, scenario.KeyDown, scenario.KeyUp), Key: key})
	if s.seldom() {
		s.pause()
		held := oneOf(s.swarm, "", fmt.Sprintf("%q", s.key()))
		s.add(scenario.Action{Do: scenario.Send, Text: `{"type":"heartbeat","keys":[` + held + `]}`})
	}
}

func (s *story) textEvent() {
	id := oneOf(s.swarm, append([]string{"unheard-of"}, s.events...)...)
	s.add(s.repeated(scenario.Action{Do: scenario.Event, ID: id, State: oneOf(s.swarm, "", "", "clear", "hold")}, 2*time.Second, 4))
}

func (s *story) analog() {
	stick := func() float64 { return float64(s.evenly(-2, 2)) / 2 }
	s.add(s.repeated(oneOf(s.swarm,
		scenario.Action{Do: scenario.Look, DX: 40 * stick(), DY: 40 * stick()},
		scenario.Action{Do: scenario.Gamepad, Pad: scenario.Pad{LeftY: stick(), RightX: stick(), Stop: s.coin()}},
		scenario.Action{Do: scenario.Gamepad},
	), 40*ms, 40))
}

func (s *story) reset() { s.add(s.repeated(scenario.Action{Do: scenario.Reset}, 600*ms, 4)) }

func (s *story) reload() {
	s.add(s.repeated(scenario.Action{Do: scenario.Reload}, oneOf(s.swarm, 200*ms, time.Second), 4))
}

func (s *story) leave(how scenario.Verb) {
	s.add(scenario.Action{Do: how})
	s.now += oneOf(s.swarm, 0, 0, s.span(0, 12*time.Second))
	s.pause()
	s.add(scenario.Action{Do: oneOf(s.swarm, scenario.Connect, scenario.Reload)})
}

func (s *story) strayOffer() {
	s.add(oneOf(s.swarm,
		scenario.Action{Do: scenario.Abandon},
		scenario.Action{Do: scenario.Offer, Body: oneOf(s.swarm, "not an offer", `{"type":"offer","sdp":"v=0"}`, `{"type":"answer"}`, "")},
		scenario.Action{Do: scenario.Offer, Body: "{}", Bytes: 300_000},
		scenario.Action{Do: scenario.Connect, Inputs: map[string]string{"unheard-of": "1"}},
	))
}

var nonsense = []string{
	"not json", "[]", "null", "{}", `{"type":7}`, `{"type":"dance"}`, `{"type":"action"}`,
	`{"type":"action","event":"keydown"}`, `{"type":"action","action":{"event":"press","key":"w"}}`,
	`{"type":"event"}`, `{"type":"event","id":"storm","state":"maybe"}`, `{"type":"look","dx":1e300}`,
	`{"type":"gamepad","left_x":9}`, `{"type":"reset","inputs":{"x":[]}}`, `{"type":"displayed","seq":1,"latency_ms":-1}`,
}

func (s *story) badMessage() {
	action := scenario.Action{Do: scenario.Send, Text: oneOf(s.swarm, nonsense...)}
	if s.seldom() {
		action.Bytes = s.world.Server.MaxMessageBytes + s.evenly(0, 1)
	}
	s.add(action)
}

// flood passes the limit on messages or on buffered events, with a release in the thick of it.
func (s *story) flood() {
	server := &s.world.Server
	count := server.MaxBufferedEvents + s.evenly(5, 60)
	if count > 1000 && s.usually() {
		count = s.evenly(10, 100)
	}
	every := oneOf(s.swarm, 200*time.Microsecond, 2*ms)
	length := time.Duration(count) * every
	s.add(scenario.Action{Do: scenario.Tap, Key: s.key(), Hold: new(length - every)})
	s.add(scenario.Action{Do: scenario.KeyDown, Key: s.key(), Every: every, Times: count})
	s.now += length.Round(ms)
}

func (s *story) blackout() {
	s.add(scenario.Action{Do: scenario.ChangeLink, LinkChange: scenario.LinkChange{Loss: new(scenario.Percent(100))}})
	length := s.span(ms, oneOf(s.swarm, 500*ms, 3*time.Second, 12*time.Second))
	s.script = append(s.script, scenario.Action{
		At: s.now + length, Do: scenario.ChangeLink, LinkChange: scenario.LinkChange{Loss: new(scenario.Percent(0))},
	})
}

func (s *story) changeLink() {
	link := s.link(s.world.Fidelity)
	change := scenario.LinkChange{Delay: &link.Delay, Loss: &link.Loss, Rate: &link.Rate}
	s.add(scenario.Action{Do: scenario.ChangeLink, LinkChange: change})
}

func (s *story) keyframeStorm() { s.add(s.repeated(scenario.Action{Do: scenario.PLI}, 40*ms, 50)) }
