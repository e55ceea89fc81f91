package fuzz

import (
	"cmp"
	"time"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/models/scripted"
	"github.com/worldtick/worldtick/internal/scenario"
)

const ms = time.Millisecond

// plans generates the troubled part of a scenario. With atSession, it aims at a rare branch of the session.
func plans(fidelity scenario.Fidelity, of subject, atSession bool) *rapid.Generator[plan] {
	return rapid.Custom(func(t *rapid.T) plan {
		s := newSwarm(t)
		atMedia := fidelity == scenario.Full && !atSession
		if atMedia && of.isPattern && s.coin() {
			return s.mediaPlan(of)
		}
		if atSession || s.evenly(0, 2) == 0 {
			s.steer(atMedia)
		}
		if s.on[longPlay] = false; atMedia && of.isPattern {
			s.favourMedia()
		}
		p := plan{subject: of, world: *scenario.Default(), recovers: true}
		p.world.Fidelity, p.world.Seed = fidelity, uint64(s.evenly(1, 9999))
		p.world.Checks.Floors = fidelity == scenario.Full && of.isPattern
		s.places(&p)
		if of.isPattern {
			p.world.Model = plainModel(fidelity)
			s.model(&p.world.Model.Options, fidelity)
		}
		if !of.keepsOwnTime() {
			s.timing(&p)
			if s.on[warmUps] && of.isPattern && p.world.Model.Camera.Trace == 0 {
				s.warmUp(&p.world.Model.Options) // in place of faults, which would fail the load
			} else {
				s.faults(&p)
			}
		}
		if s.rules(&p); s.on[tightLimits] && of.isPattern {
			fitLimits(&p.world)
		}
		s.cast(&p)
		return p
	})
}

func (s *swarm) model(o *pattern.Options, fidelity scenario.Fidelity) {
	s.picture(o, fidelity)
	if s.on[longPlay] {
		// Large enough to fill a link, so that the bitrate has to follow it.
		o.Size, o.DType = media.Size{Width: 16 * s.evenly(18, 22), Height: 16 * s.evenly(10, 12)}, tensor.Uint8
	} else {
		s.clocks(o)
	}
	s.declare(o)
	if s.on[oddCaches] {
		o.Cache = pattern.Cache{Sink: s.between(0, 6), Window: s.between(1, 24), Chunk: s.between(1, 7)}
		o.Cache.Chunk = min(o.Cache.Chunk, o.Cache.Sink+o.Cache.Window)
	}
	if s.on[finiteRollouts] {
		o.Steps, o.FlushFrames, o.StayOpen = new(oneOf(s, s.between(0, 12), s.evenly(1, 3))), s.between(0, 5), s.coin() || s.on[livePrompts]
	}
	if s.on[extraWork] {
		o.EarlyFrames, o.AutoStart = s.between(0, o.Frames), s.coin()
	}
}

// plainModel is the default model with a small picture, since pixels are most of a run's cost.
func plainModel(fidelity scenario.Fidelity) scenario.Model {
	plain := scenario.Default().Model
	plain.Size = media.Size{Width: 8, Height: 8}
	if fidelity == scenario.Full {
		plain.Size = media.Size{Width: 64, Height: 48}
	}
	return plain
}

func (s *swarm) picture(o *pattern.Options, fidelity scenario.Fidelity) {
	if !s.on[oddPictures] {
		return
	}
	least, most := 1, 20
	if fidelity == scenario.Full {
		least, most = 16, 100
	}
	// A side of 3 makes layouts look alike.
	side := func() int { return oneOf(s, 3, s.between(least, most), s.evenly(least, most)) }
	o.Size = media.Size{Width: side(), Height: side()}
	if fidelity == scenario.Full && s.on[blackouts] && s.seldom() {
		// Its frames take many packets, so that one blackout loses more than is worth repairing.
		o.Size = media.Size{Width: s.evenly(300, 400), Height: s.evenly(180, 240)}
	}
	o.DType = oneOf(s, tensor.Uint8, tensor.Float16, tensor.BFloat16, tensor.Float32)
	o.Layout = oneOf(s, tensor.TCHW, tensor.BTCHW, tensor.BCTHW, tensor.BVTCHW, tensor.THWC)
	detectable := o.Layout == tensor.TCHW || o.Layout == tensor.BVTCHW || o.Layout == tensor.THWC && o.Size.Height != 3
	o.DeclareLayout = !detectable || s.coin()
}

var rates = []timeline.Rate{{Num: 16, Den: 1}, {Num: 30, Den: 1}, {Num: 30000, Den: 1001}, {Num: 15, Den: 2}, {Num: 24, Den: 1}, {Num: 10, Den: 1}, {Num: 60, Den: 1}}

func (s *swarm) clocks(o *pattern.Options) {
	if s.on[oddChunks] {
		o.FPS = oneOf(s, rates...)
		o.Frames, o.FirstFrames = s.evenly(1, min(16, int(o.FPS.Float()))), s.between(1, 20)
	} else if s.usually() {
		o.Frames = 4 // the recovery lasts a count of steps, and a run's cost is in its frames
	}
	if !s.on[splitClocks] {
		return
	}
	if s.coin() {
		o.SteadyOutputFrames = new(s.evenly(1, 2*o.Frames))
	}
	switch inputFrames := s.between(1, 8); oneOf(s, "matched", "rate", "frames", "both") {
	case "matched":
		rate, _ := timeline.ParseRate(timeline.Rate{Num: o.FPS.Num * int64(inputFrames), Den: o.FPS.Den * int64(o.Frames)}.String())
		o.InputFPS, o.InputFrames = &rate, &inputFrames
	case "rate":
		o.InputFPS = new(oneOf(s, rates...))
	case "frames":
		o.InputFrames = &inputFrames
	case "both":
		o.InputFPS, o.InputFrames = new(oneOf(s, rates...)), &inputFrames
	}
}

func (s *swarm) timing(p *plan) {
	o := &p.world.Model.Options
	info := p.declared(o)
	chunk := info.Rate.Duration(int64(info.Frames))
	turn := chunk / time.Duration(p.world.Server.MaxSessions)
	o.StepTime = oneOf(s, s.span(0, turn/2), s.span(0, turn/2), turn.Truncate(10*ms)/10, 0)
	if s.on[slowSteps] {
		o.StepTime = oneOf(s, s.span(turn/2, 2*chunk), turn)
	}
	if s.on[unevenSteps] {
		o.StepJitter = s.span(0, turn/4)
	}
	if s.on[unevenSteps] && s.coin() { // as a model that compiles
		for range s.evenly(1, 14) {
			o.StepTimes = append(o.StepTimes, o.StepTime+oneOf(s, 0, 0, s.span(0, o.StepTime), s.span(0, chunk)))
		}
	}
	if s.on[batches] {
		o.BatchTime = new(s.span(0, o.StepTime/4))
	}
	if s.on[extraWork] {
		o.AfterTime, o.StartTime = s.span(0, turn/8), s.span(0, time.Second)
	}
}

// warmUp has a model ask for one, and often compile for its first steps, or nearly so.
func (s *swarm) warmUp(o *pattern.Options) {
	o.WarmupChunks, o.StepTimes = oneOf(s, -1, -1, -1, 3), nil
	nearlyEven := o.StepTime*3/2 + 20*ms
	for range oneOf(s, 0, s.evenly(1, 4), s.evenly(10, 14), longestWarmUp+2) {
		o.StepTimes = append(o.StepTimes, oneOf(s, o.StepTime, nearlyEven, nearlyEven+ms, 2*nearlyEven))
	}
}

func (s *swarm) faults(p *plan) {
	var menu []func() pattern.Fault
	offer := func(k kind, draw func() pattern.Fault) {
		if s.on[k] {
			menu = append(menu, draw)
		}
	}
	offer(stalls, func() pattern.Fault { return pattern.Fault{Stall: s.span(ms, oneOf(s, time.Second, longestStall))} })
	offer(stepErrors, func() pattern.Fault { return pattern.Fault{Error: "out of memory"} })
	offer(emptyChunks, func() pattern.Fault { return pattern.Fault{Empty: true} })
	offer(deadlyFaults, func() pattern.Fault {
		if p.isPattern && (s.seldom() || s.on[crowds] && s.seldom()) {
			return pattern.Fault{Stall: oneOf(s, 31*time.Second, 33*time.Second, 38*time.Second), Stuck: true}
		}
		if p.isPattern && s.coin() {
			flaw := oneOf(s, "", scripted.WideFrames, scripted.TallFrames, scripted.ManyFrames)
			return pattern.Fault{Garbled: flaw == "", Returns: flaw}
		}
		return oneOf(s, pattern.Fault{Panic: "index out of range"}, pattern.Fault{Error: "device lost", Fatal: true}, pattern.Fault{Stall: 31 * time.Second})
	})
	if p.isPattern && s.coin() {
		menu = append(menu, func() pattern.Fault { return pattern.Fault{Returns: s.flaw(p)} })
	}
	for step, left := s.between(0, 8), s.evenly(1, 5); left > 0 && len(menu) > 0; left-- {
		fault := oneOf(s, menu...)()
		if fault.Step = step; s.on[callFaults] && p.isPattern && !fault.Garbled && fault.Returns == "" && !fault.Stuck && s.coin() {
			s.moveFault(&fault)
		}
		p.world.Model.Faults = append(p.world.Model.Faults, fault)
		step += oneOf(s, 1, s.evenly(2, 5))
	}
}

// flaw draws one that play goes on after, or seldom sound from a model that declares none.
func (s *swarm) flaw(p *plan) scripted.Flaw {
	o := &p.world.Model.Options
	switch {
	case o.Audio != nil && p.world.Fidelity == scenario.Core && s.usually(): // in full, the floors would hear it
		o.Hum = true
		return oneOf(s, scripted.ShortSound, scripted.LongSound, scripted.WildSound)
	case o.Audio == nil && s.on[deadlyFaults] && s.seldom():
		return scripted.LongSound
	}
	return oneOf(s, scripted.NaNPixels, scripted.BadFields, scripted.BriefMemory)
}

// fitLimits sets the limits on a model's frames to just what the pattern needs.
func fitLimits(world *scenario.Scenario) {
	o := &world.Model.Options
	world.Server.MaxFrameSide = max(o.Size.Width, o.Size.Height)
	world.Server.MaxChunkFrames = max(o.Frames, o.FirstFrames, o.FlushFrames, *cmp.Or(o.InputFrames, new(0)), *cmp.Or(o.SteadyOutputFrames, new(0)))
}

// moveFault puts a fault in another call than the step.
func (s *swarm) moveFault(fault *pattern.Fault) {
	switch {
	case s.on[rewinding] && (fault.Empty || s.coin()):
		fault.In = oneOf(s, scripted.Remake, scripted.Remake, scripted.Rewind)
	case s.on[finiteRollouts] && !fault.Empty && s.coin():
		fault.In, fault.Step = scripted.Flush, 0
	case s.seldom():
		fault.In, fault.Step = scripted.Start, s.evenly(0, 2)
	default:
		fault.In = scripted.After
	}
}
