package fuzz

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
)

// plan is what is generated and shrunk: a world and the trouble in it. The
// recovery that must follow is derived from it, and so holds for any smaller plan.
type plan struct {
	subject
	// world has no duration and no expectations.
	world scenario.Scenario
	// stayers would play on after the trouble. The other clients vanish.
	stayers  []string
	recovers bool
	// watched adds a spectator to the recovery.
	watched bool
	// transport is that of the recovery's clients.
	transport scenario.Transport
}

// scenario returns the trouble, and then the recovery: links heal, the clients
// that do not stay vanish, and once their places must be free, newcomers take them.
func (p *plan) scenario() *scenario.Scenario {
	r := recovery{plan: p, Scenario: new(p.world)}
	r.Clients = slices.Clone(p.world.Clients)
	calm := p.calm()
	r.Duration = calm + time.Second
	if p.recovers {
		r.append(calm)
	}
	for _, client := range r.Clients {
		r.expect(client.Name, "frames_wrong == 0")
	}
	return r.Scenario
}

const longestWarmUp = 32

// restartTime bounds a warm-up.
func (p *plan) restartTime() time.Duration {
	o := &p.world.Model.Options
	chunks := p.world.Server.WarmupChunks
	if chunks < 0 {
		chunks = o.WarmupChunks
	}
	if chunks < 0 {
		chunks = longestWarmUp
	}
	took := o.StartTime + time.Duration(chunks)*(o.StepTime+o.StepJitter+o.AfterTime)
	if chunks > 0 {
		took += forecastOf(&p.world).stalled
	}
	return took
}

// calm returns a whole second, a little after the last scripted action.
func (p *plan) calm() (last time.Duration) {
	for _, client := range p.world.Clients {
		for action := range client.Timeline(scenario.MaxDuration) {
			last = max(last, action.At)
		}
	}
	for _, action := range p.world.Server.Script {
		if last = max(last, action.At); action.Do == scenario.Crash {
			// A restart waits, and longer after each loss.
			last = max(last, action.At+action.Down+maxCrashes*time.Second+p.restartTime())
		} else if action.Do == scenario.ReloadModel { // which waits for a call or a load that is under way
			last += forecastOf(&p.world).stalled + paceOf(&p.world).round + 2*p.restartTime()
		}
	}
	return wholeSeconds(last + 500*ms)
}
