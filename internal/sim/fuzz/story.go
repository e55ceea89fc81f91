package fuzz

import (
	"fmt"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
)

// story writes one client's script, an episode at a time. Repeating lines run
// on behind later episodes, so that faults overlap.
type story struct {
	*swarm
	*plan
	model  *model.Info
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
	{liveControls, (*story).setControl},
	{livePrompts, (*story).prompt},
	{otherSpellings, (*story).otherSpelling},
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
	{slowLinks, (*story).changeLink},
}

func (s *swarm) cast(p *plan) {
	players := 1
	if (s.on[crowds] || s.on[waitingLines]) && !s.on[longPlay] {
		players = s.evenly(2, p.world.Server.MaxSessions+p.world.Server.MaxWaiting+1)
	}
	for i := range players {
		name := fmt.Sprintf("p%d", i+1)
		p.world.Clients = append(p.world.Clients, s.player(p, name))
		if s.coin() {
			p.stayers = append(p.stayers, name)
		}
	}
	p.transport = s.transport(p.world.Fidelity)
	if s.on[spectators] && p.world.Fidelity == scenario.Full {
		p.watched = true
		for i := range s.evenly(1, 2) {
			spectator := scenario.NewClient(fmt.Sprintf("spectator%d", i+1), s.spectator(p)...)
			spectator.Link, spectator.Transport = s.link(scenario.Full), s.transport(scenario.Full)
			p.world.Clients = append(p.world.Clients, spectator)
		}
	}
}

func (s *swarm) player(p *plan, name string) scenario.Client {
	menu := []func(*story){(*story).taps}
	for _, episode := range episodes {
		if s.on[episode.needs] {
			menu = append(menu, episode.tell)
		}
	}
	teller := &story{swarm: s, plan: p, model: p.declared(&p.world.Model.Options)}
	teller.now = oneOf(s, 0, s.span(0, p.brief(4*time.Second)))
	teller.connect(scenario.Connect)
	for range s.evenly(1, 12) {
		if s.on[longPlay] && teller.now < 25*time.Second && s.coin() {
			teller.changeLink()
			teller.now += s.span(12*time.Second, 20*time.Second)
		}
		teller.pause()
		oneOf(s, menu...)(teller)
	}
	client := scenario.NewClient(name, teller.script...)
	client.Link, client.Transport, client.Seed = s.link(p.world.Fidelity), s.transport(p.world.Fidelity), teller.seed()
	if s.on[greedyVisitors] && s.usually() {
		client.Visitor = "greedy"
	}
	return client
}

func (s *swarm) transport(fidelity scenario.Fidelity) scenario.Transport {
	if fidelity == scenario.Full && s.on[webSockets] && s.usually() {
		return scenario.WebSocket
	}
	return scenario.WebRTC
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
	if s.on[longPlay] && s.usually() {
		return s.gradedLink()
	}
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
		share := func() scenario.Percent { return scenario.Percent(oneOf(s, 0, s.evenly(1, 5), s.between(1, 20))) }
		link.Loss, link.Reorder, link.Duplicate = share(), share(), share()
		if s.seldom() {
			link.Burst = s.span(10*ms, 300*ms)
		}
	}
	if s.on[slowLinks] && s.seldom() {
		link.Up = scenario.OneWay{Delay: new(s.span(0, 200*ms)), Rate: new(scenario.Bitrate(1000 * s.evenly(200, 2000)))}
	}
	return link
}

// gradedLink is too narrow for the picture, or a little lossy, and good enough to have quality floors.
func (s *swarm) gradedLink() scenario.Link {
	link := scenario.DefaultLink()
	if link.Delay = s.span(0, 80*ms); s.evenly(0, 2) == 0 {
		link.Loss, link.Jitter = scenario.Percent(s.evenly(1, 5)), s.span(0, 20*ms)
	} else {
		link.Rate, link.Queue = scenario.Bitrate(1000*s.evenly(280, 450)), oneOf(s, link.Queue, 2*time.Second)
	}
	return link
}

func (s *story) add(action scenario.Action) {
	action.At = s.now
	s.script = append(s.script, action)
}

// pause is as likely to be within a round trip as within a chunk or across several.
func (s *story) pause() {
	s.now += s.span(0, oneOf(s.swarm, 0, 100*ms, time.Second, s.brief(4*time.Second)))
}

// repeated makes a line run up to most times, or leaves it to run once.
func (s *story) repeated(action scenario.Action, every time.Duration, most int) scenario.Action {
	if s.coin() {
		action.Every, action.Times = s.span(every/4, s.brief(every)), s.evenly(2, most)
	}
	return action
}

func (s *story) connect(how scenario.Verb) {
	s.add(scenario.Action{Do: how, Inputs: s.startInputs(s.model)})
}

func (s *story) reload() {
	if s.on[slowLinks] && s.on[tightLimits] && s.isPattern && s.seldom() { // so often that no offer has time to connect
		s.add(scenario.Action{Do: scenario.Reload, Every: 150 * ms, Times: 110})
		return
	}
	s.add(s.repeated(scenario.Action{Do: oneOf(s.swarm, scenario.Reload, scenario.Reload, scenario.Rejoin), Inputs: s.startInputs(s.model)}, oneOf(s.swarm, 200*ms, time.Second), 4))
}

func (s *story) leave(how scenario.Verb) {
	s.add(scenario.Action{Do: how})
	s.now += oneOf(s.swarm, 0, 0, s.span(0, s.brief(12*time.Second)))
	s.pause()
	s.connect(oneOf(s.swarm, scenario.Connect, scenario.Reload, scenario.Rejoin))
}

func (s *story) strayOffer() {
	s.add(oneOf(s.swarm,
		s.repeated(scenario.Action{Do: scenario.Abandon}, 300*ms, 5),
		scenario.Action{Do: scenario.Offer, Body: oneOf(s.swarm, "not an offer", `{"type":"offer","sdp":"v=0"}`, `{"type":"answer"}`, "")},
		scenario.Action{Do: scenario.Offer, Body: "{}", Bytes: 300_000},
		scenario.Action{Do: scenario.Connect, Inputs: map[string]string{"unheard-of": "1"}},
	))
}

func (s *story) blackout() {
	loss := func(share scenario.Percent) scenario.LinkChange {
		return scenario.LinkChange{OneWay: scenario.OneWay{Loss: &share}}
	}
	s.add(scenario.Action{Do: scenario.ChangeLink, LinkChange: loss(100)})
	length := s.span(ms, oneOf(s.swarm, 500*ms, 3*time.Second, s.brief(12*time.Second)))
	s.script = append(s.script, scenario.Action{At: s.now + length, Do: scenario.ChangeLink, LinkChange: loss(0)})
}

func (s *story) changeLink() {
	link := s.link(s.world.Fidelity)
	change := scenario.OneWay{Delay: &link.Delay, Jitter: &link.Jitter, Loss: &link.Loss, Rate: &link.Rate, Reorder: &link.Reorder, Burst: &link.Burst}
	s.add(scenario.Action{Do: scenario.ChangeLink, LinkChange: scenario.LinkChange{OneWay: change}})
}

func (s *story) keyframeStorm() { s.add(s.repeated(scenario.Action{Do: scenario.PLI}, 40*ms, 50)) }
