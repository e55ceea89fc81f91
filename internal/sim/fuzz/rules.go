package fuzz

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
)

const (
	maxCrashes = 2
	// longestStall is that of a fault which is not meant to pass a limit.
	longestStall = 5 * time.Second
)

func (s *swarm) places(p *plan) {
	server := &p.world.Server
	s.on[crowds] = (s.on[crowds] || s.on[batches] && s.coin()) && !s.on[longPlay]
	if !p.isPattern {
		// What one player's rollout does to another's is the likeliest bug.
		s.on[crowds] = s.on[crowds] || s.coin()
	}
	switch most := min(max(p.declared(&p.world.Model.Options).MaxRollouts, 1), maxSessions); {
	case !s.on[crowds]:
	case p.isPattern:
		server.MaxSessions = s.evenly(1, most)
	default:
		server.MaxSessions = s.evenly(min(2, most), most)
	}
	if p.world.Fidelity == scenario.Full && p.isPattern && s.usually() {
		server.MaxSessions = min(server.MaxSessions, 2) // each place costs its codecs, and core runs have the larger crowds
	}
	if s.on[manyWorkers] && p.isPattern {
		server.Workers = s.evenly(1, server.MaxSessions)
	}
	if s.on[greedyVisitors] {
		server.MaxPerVisitor = s.evenly(0, 2)
	}
	if s.on[seeds] && s.seldom() {
		server.Seed = oneOf[int64](s, 0, 5)
	}
	if s.on[waitingLines] {
		server.MaxWaiting = s.evenly(1, 3)
	}
}

func (s *swarm) rules(p *plan) {
	server := &p.world.Server
	if s.on[eagerInput] {
		server.InputPolicy = input.Eager
	}
	if s.on[rewinding] && p.declared(&p.world.Model.Options).Rewinds {
		server.InputPolicy = input.Rewind
	}
	if s.on[resuming] {
		server.ResumeGrace = s.span(500*ms, 6*time.Second)
	}
	if s.on[sessionLimits] {
		server.IdleLimit = oneOf(s, 0, s.span(3*time.Second, 6*time.Second))
		server.TimeLimit = oneOf(s, 0, s.span(2*time.Second, 12*time.Second))
	}
	if !p.isPattern {
		// Or much of a run would be steps for players who have gone.
		server.SilenceTimeout, server.ConnectTimeout, server.ResumeGrace = 3*time.Second, 2*time.Second, p.brief(server.ResumeGrace).Round(ms)
	}
	if s.on[tightLimits] {
		server.MaxBufferedEvents, server.MaxMessagesPerSecond = s.evenly(8, 24), oneOf(s, 1000, s.evenly(20, 60))
		server.SilenceTimeout, server.ConnectTimeout = s.span(3*time.Second, 6*time.Second), s.span(2*time.Second, 5*time.Second)
		server.MaxMessageBytes, server.MaxStepFailures = 256, s.evenly(1, 4)
	}
	if s.on[unevenSteps] {
		server.PlayoutMargin = oneOf(s, server.PlayoutMargin, 0, 0.5, 2)
	}
	if s.on[extraWork] {
		server.PerfLogEvery = s.evenly(0, 3)
	}
	if s.on[lateTimers] {
		server.TimerLateness = oneOf(s, 40*time.Microsecond, s.span(ms, 15*ms), s.span(ms, 15*ms), s.span(15*ms, 150*ms))
	}
	if s.on[slowEncoders] && p.world.Fidelity == scenario.Full {
		frame := p.world.Model.FPS.Duration(1)
		server.EncodeTime = oneOf(s, s.span(ms, frame/2), s.span(frame, 3*frame))
	}
	if s.on[extraWork] && !slices.ContainsFunc(p.world.Model.Faults, func(fault pattern.Fault) bool { return fault.Step < 2 }) && p.world.Model.Camera.Trace == 0 {
		server.WarmupChunks = s.evenly(-1, 2)
	}
	if s.on[deadlyFaults] && p.isPattern && s.usually() {
		shortenCallLimits(&p.world)
	}
	s.mishaps(p)
}

// shortenCallLimits leaves room for the model's calls and little more, so that overruns
// are common and players are still there to meet them. Stalls past the old limit pass the new one by as much.
func shortenCallLimits(world *scenario.Scenario) {
	server, o := &world.Server, &world.Model.Options
	slowest := slices.Max(append([]time.Duration{o.StepTime + o.StepJitter}, o.StepTimes...))
	limit := wholeSeconds(time.Duration(server.MaxSessions)*slowest + o.StartTime + o.AfterTime + 500*ms)
	limit += 1337 * time.Microsecond // off the instants of frames, with which its end would race
	server.StartTimeout = limit
	for i := range o.Faults {
		fault := &o.Faults[i]
		if fault.Stall > server.StepTimeout {
			fault.Stall += limit - server.StepTimeout
		}
		if fault.Stuck { // A server that stops waits for as long as a step and a start may take.
			server.StartTimeout += time.Duration(server.MaxSessions) * max(fault.Stall, longestStall)
		}
	}
	server.StepTimeout = limit
}

func (s *swarm) mishaps(p *plan) {
	server, at := &p.world.Server, time.Duration(0)
	if s.on[crashes] && p.isPattern { // a worker's restart would cost real time
		for range s.evenly(1, maxCrashes) {
			at += s.span(0, 8*time.Second)
			down := oneOf(s, 0, s.span(0, 5*time.Second))
			server.Script = append(server.Script, scenario.ServerAction{At: at, Do: scenario.Crash, Down: down, Worker: s.evenly(0, server.Workers-1)})
		}
	}
	if s.on[crashes] && p.isPattern && s.seldom() {
		reload := scenario.ServerAction{At: s.span(0, 10*time.Second), Do: scenario.ReloadModel}
		server.Script = append(oneOf(s, nil, server.Script), reload)
	}
	if s.on[shutdowns] {
		server.Script = append(server.Script, scenario.ServerAction{At: at + s.span(0, 15*time.Second), Do: scenario.Shutdown})
	}
}
