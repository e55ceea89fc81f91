package fuzz

import (
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
)

// trial is a short run in full fidelity, in which one player meets one thing
// that the media path must cope with, for just as long as the floors need.
type trial struct{ story }

var trials = []func(*trial){
	(*trial).listen, (*trial).listen, (*trial).listen, (*trial).narrowLink, (*trial).narrowLink, (*trial).starvedLink, (*trial).collapse,
	(*trial).lightLoss, (*trial).farAndLossy, (*trial).heavyLoss, (*trial).outage, (*trial).outage, (*trial).outage,
	(*trial).longerRoute, (*trial).longerRoute, (*trial).audience, (*trial).audience, (*trial).emptySeat,
}

func (s *swarm) mediaPlan(of subject) plan {
	p := plan{subject: of, world: *scenario.Default()}
	p.world.Fidelity, p.world.Seed, p.world.Checks.Floors = scenario.Full, uint64(s.evenly(1, 9999)), true
	p.world.Model = plainModel(scenario.Full)
	p.world.Model.DType, p.world.Model.StepTime = tensor.Uint8, 20*ms
	p.world.Clients = []scenario.Client{scenario.NewClient("p1")}
	t := &trial{story{swarm: s, plan: &p}}
	t.player().Transport, t.player().Link.Delay = t.eitherTransport(), s.span(0, 60*ms)
	t.add(scenario.Action{Do: scenario.Connect})
	t.now = s.span(2*time.Second, 3*time.Second)
	oneOf(s, trials...)(t)
	t.add(scenario.Action{Do: scenario.Tap, Key: "w"})
	t.player().Script = t.script
	return p
}

func (t *trial) player() *scenario.Client { return &t.world.Clients[0] }

func (t *trial) eitherTransport() scenario.Transport {
	return oneOf(t.swarm, scenario.WebRTC, scenario.WebSocket)
}

// hold changes the player's link, and lets it be for a time.
func (t *trial) hold(link scenario.Link, length time.Duration) {
	t.add(scenario.Action{Do: scenario.ChangeLink, LinkChange: link.Change()})
	t.now += length
}

func (t *trial) giveSound() {
	o := &t.world.Model.Options
	o.Audio = &pattern.Audio{Rate: oneOf(t.swarm, 48000, 44100, 16000, 22050, 8000, 96000, t.evenly(8000, 50000)), Channels: t.evenly(1, 2)}
	o.Hum = t.usually()
}

// listen has sound with a small picture, which may be less than one block of the codec.
func (t *trial) listen() {
	o := &t.world.Model.Options
	t.giveSound()
	o.FPS, o.Frames = oneOf(t.swarm, rates...), t.evenly(2, 7)
	o.Size = media.Size{Width: oneOf(t.swarm, 32, t.evenly(1, 40)), Height: oneOf(t.swarm, t.evenly(1, 15), t.evenly(1, 40))}
	switch chunk := o.FPS.Duration(int64(o.Frames)); t.evenly(0, 3) {
	case 0:
		t.world.Server.EncodeTime = t.span(o.FPS.Duration(1), o.FPS.Duration(3))
	case 1:
		o.Faults = []pattern.Fault{{Step: t.evenly(1, 4), Stall: t.span(ms, time.Second)}}
	case 2: // so that each chunk is a little late, and its sound begins after a small gap
		o.StepTime = chunk.Truncate(ms) + t.span(ms, 12*ms)
	}
	t.now += 2500 * ms
}

// narrowLink has a picture that needs more than the link carries, which then widens.
func (t *trial) narrowLink() {
	t.world.Model.Size = media.Size{Width: 16 * t.evenly(18, 20), Height: 16 * t.evenly(11, 12)}
	wide := t.player().Link
	narrow := wide
	narrow.Rate, narrow.Queue = scenario.Bitrate(1000*t.evenly(280, 310)), oneOf(t.swarm, wide.Queue, wide.Queue, time.Second)
	if t.coin() {
		t.player().Link, t.now = narrow, 0
	}
	t.hold(narrow, 7*time.Second)
	t.add(scenario.Action{Do: scenario.PLI, Every: t.span(1600*ms, 2500*ms), Times: t.evenly(1, 2)})
	t.now += 4 * time.Second
	if t.coin() {
		t.hold(wide, 6*time.Second)
	}
}

func (t *trial) lightLoss() {
	t.world.Model.FPS = oneOf(t.swarm, rates...)
	link := &t.player().Link
	link.Loss, link.Jitter, link.Reorder = scenario.Percent(t.evenly(2, 5)), t.span(0, 20*ms), scenario.Percent(oneOf(t.swarm, 0, 5))
	t.now += 7 * time.Second
}

// starvedLink carries less than the least bitrate.
func (t *trial) starvedLink() {
	starved := t.player().Link
	starved.Down.Rate = new(scenario.Bitrate(1000 * t.evenly(55, 90)))
	t.hold(starved, 9*time.Second)
}

// collapse loses more packets, on a long and narrow link, than are worth repairing.
func (t *trial) collapse() {
	t.world.Model.Size, t.player().Transport = media.Size{Width: 256, Height: 144}, scenario.WebRTC
	wide, link := t.player().Link, &t.player().Link
	link.Delay, link.Rate = t.span(150*ms, 250*ms), scenario.Bitrate(1000*t.evenly(230, 280))
	awful := *link
	awful.Loss = scenario.Percent(oneOf(t.swarm, 100, 100, t.evenly(60, 85)))
	t.now += 4 * time.Second
	t.hold(awful, t.span(time.Second, 2*time.Second))
	t.hold(wide, 7*time.Second)
}

// farAndLossy makes a browser ask again for packets that are on their way.
func (t *trial) farAndLossy() {
	t.world.Model.FPS, t.player().Transport = timeline.FPS(30), scenario.WebRTC
	t.player().Link.Delay, t.player().Link.Down.Loss = t.span(165*ms, 250*ms), new(scenario.Percent(t.evenly(6, 10)))
	t.now += 7 * time.Second
}

// heavyLoss drives the target down, on a link that then heals.
func (t *trial) heavyLoss() {
	if t.player().Transport = scenario.WebRTC; t.seldom() {
		t.giveSound()
	}
	if t.coin() {
		t.player().Quirks = scenario.Quirks{scenario.NoFeedback}
	}
	lossy := t.player().Link
	lossy.Down.Loss = new(scenario.Percent(t.evenly(30, 40)))
	t.hold(lossy, 8*time.Second)
	t.hold(t.player().Link, 7*time.Second)
}

func (t *trial) outage() {
	if t.coin() {
		t.giveSound()
	}
	dead := t.player().Link
	dead.Loss = 100
	length := oneOf(t.swarm, t.span(1500*ms, 2800*ms), t.span(1500*ms, 2800*ms), t.span(70*ms, 120*ms), t.span(3*time.Second, 7*time.Second))
	if t.coin() { // It is a spectator's link that fails.
		t.watcher(
			scenario.Action{At: t.now + time.Second, Do: scenario.ChangeLink, LinkChange: dead.Change()},
			scenario.Action{At: t.now + time.Second + length, Do: scenario.ChangeLink, LinkChange: scenario.DefaultLink().Change()},
		)
		if spectator := &t.world.Clients[1]; spectator.Transport == scenario.WebSocket && t.coin() {
			spectator.Quirks = scenario.Quirks{scenario.Lossless}
		}
		t.now += length + 5*time.Second
		return
	}
	t.hold(dead, length)
	t.hold(t.player().Link, 3*time.Second)
}

// longerRoute adds a delay that looks like a queue, and that no lower bitrate will shorten.
func (t *trial) longerRoute() {
	longer := t.player().Link
	longer.Delay += t.span(85*ms, 200*ms)
	t.hold(longer, oneOf(t.swarm, 11*time.Second, 11*time.Second, 24*time.Second))
}

// audience has a spectator that keeps asking for keyframes, and may ask again after a rest.
func (t *trial) audience() {
	t.world.Model.Size = media.Size{Width: 32, Height: 32}
	asking := scenario.Action{At: t.now, Do: scenario.PLI, Every: t.span(300*ms, 700*ms), Times: oneOf(t.swarm, 2, 20, 20)}
	t.now += oneOf(t.swarm, 12*time.Second, 18*time.Second)
	again := scenario.Action{At: t.now, Do: scenario.PLI, Every: 500 * ms, Times: 6}
	t.now += 4 * time.Second
	t.watcher(asking, again, scenario.Action{At: t.now, Do: scenario.Disconnect})
	t.now += 2 * time.Second
}

// emptySeat has a spectator that vanishes, and must in the end be forgotten.
func (t *trial) emptySeat() {
	t.world.Model.Size, t.world.Model.FPS, t.world.Model.Frames = media.Size{Width: 16, Height: 16}, timeline.FPS(4), 4
	t.watcher(scenario.Action{At: 5 * time.Second, Do: scenario.Vanish})
	t.now = 42 * time.Second
}

func (t *trial) watcher(script ...scenario.Action) {
	spectator := scenario.NewClient("spectator", append([]scenario.Action{{At: time.Second, Do: scenario.Watch}}, script...)...)
	spectator.Transport = t.eitherTransport()
	t.world.Clients = append(t.world.Clients, spectator)
}
