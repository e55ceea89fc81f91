package fuzz

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
)

const (
	// tapEvery is short of any idle limit, and in step with no chunk.
	tapEvery = 1370 * ms
	// recent is the stretch that frames_recent covers.
	recent = 2 * time.Second
	// forgetSteps is how many steps a session takes to forget a slow one.
	forgetSteps = 26
	// handshake covers connecting, and the retries of a transport after a blackout.
	handshake = 4 * time.Second
	// ownModelPlay is how long newcomers play a model whose timing is unknown.
	ownModelPlay = 15 * time.Second
	// underWay is how long after newcomers connect they reload, or are watched.
	underWay = 2 * time.Second
)

// recovery builds the end of a plan's scenario, and its expectations.
type recovery struct {
	*plan
	*scenario.Scenario
	forecast forecast
	pace     pace
}

func (r *recovery) expect(subject, format string, args ...any) {
	var expectation scenario.Expectation
	if err := expectation.UnmarshalText([]byte(subject + "." + fmt.Sprintf(format, args...))); err != nil {
		panic(err)
	}
	r.Expect = append(r.Expect, expectation)
}

func (r *recovery) append(calm time.Duration) {
	r.forecast, r.pace = forecastOf(r.Scenario), paceOf(r.Scenario)
	var stayed, newcomers []string
	for i := range r.Clients {
		client := &r.Clients[i]
		stays := r.playsOn() && slices.Contains(r.stayers, client.Name) && len(stayed) < r.Server.MaxSessions && client.Visitor == ""
		client.Script = slices.Concat(client.Script, r.epilogue(client, calm, stays))
		if stays {
			stayed = append(stayed, client.Name)
		}
	}
	free := calm + r.timeToFree()
	r.Duration = free + r.timeToSettle(len(stayed) > 0)
	for i := range r.Server.MaxSessions - len(stayed) {
		name := fmt.Sprintf("newcomer%d", i+1)
		script := []scenario.Action{{At: free, Do: scenario.Connect}, r.taps(free + time.Second)}
		if r.resumes() {
			script = append(script, scenario.Action{At: free + underWay, Do: scenario.Reload})
		}
		r.Clients, newcomers = append(r.Clients, r.newClient(name, script...)), append(newcomers, name)
	}
	r.expectOfServer()
	for _, name := range newcomers {
		r.expectOfNewcomer(name)
	}
	if r.playsOn() {
		for _, name := range slices.Concat(stayed, newcomers) {
			r.expectSteadyPlay(name)
		}
	}
	if r.hasSpectator() {
		const name = "onlooker"
		// It keeps trying, since a player whose session ended in a blackout is slow to notice and come back.
		watch := scenario.Action{At: free + underWay, Do: scenario.Watch, Every: time.Second}
		r.Clients = append(r.Clients, r.newClient(name, watch))
		r.expectSteadyPicture(name)
	}
}

func (r *recovery) newClient(name string, script ...scenario.Action) scenario.Client {
	client := scenario.NewClient(name, script...)
	if r.Fidelity == scenario.Full {
		client.Transport = cmp.Or(r.transport, client.Transport)
	}
	return client
}

// resumes reports whether newcomers reload, and must get their worlds back.
func (r *recovery) resumes() bool { return r.playsOn() && r.Server.ResumeGrace > 0 }

func (r *recovery) hasSpectator() bool {
	return r.playsOn() && r.watched && r.Fidelity == scenario.Full
}

func (r *recovery) shutsDown() bool {
	return slices.ContainsFunc(r.Server.Script, func(action scenario.ServerAction) bool { return action.Do == scenario.Shutdown })
}

// playsOn reports whether a session that nobody disturbs lasts for ever.
func (r *recovery) playsOn() bool {
	return r.isPattern && r.forecast.fate == endures && r.Server.TimeLimit == 0 && !r.shutsDown()
}

func (r *recovery) keys() []string { return keysOf(r.declared(&r.Model.Options)) }

func (r *recovery) taps(from time.Duration) scenario.Action {
	return scenario.Action{At: from, Do: scenario.Tap, Key: r.keys()[0], Every: tapEvery}
}

func (r *recovery) epilogue(client *scenario.Client, calm time.Duration, stays bool) (lines []scenario.Action) {
	changesLink := slices.ContainsFunc(client.Script, func(action scenario.Action) bool { return action.Do == scenario.ChangeLink })
	if changesLink || client.Link != scenario.DefaultLink() {
		lines = append(lines, scenario.Action{At: calm, Do: scenario.ChangeLink, LinkChange: scenario.DefaultLink().Change()})
	}
	if !stays {
		return append(lines, scenario.Action{At: calm, Do: scenario.Vanish})
	}
	lines = append(lines, scenario.Action{At: calm, Do: scenario.Connect, Every: time.Second}, r.taps(calm))
	for _, key := range r.pressedKeys(client) {
		lines = append(lines, scenario.Action{At: calm + handshake, Do: scenario.KeyUp, Key: key})
	}
	return lines
}

func (r *recovery) pressedKeys(client *scenario.Client) (keys []string) {
	for _, action := range client.Script {
		switch action.Do {
		case scenario.KeyDown:
			keys = append(keys, r.declared(&r.Model.Options).Input.KeyName(action.Key))
		case scenario.Send: // a heartbeat may restate any key as held
			keys = append(keys, r.keys()...)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// timeToFree is the longest that someone who has gone can keep a place or the worker.
func (r *recovery) timeToFree() time.Duration {
	if len(r.world.Clients) == 0 {
		return 0
	}
	server := &r.Server
	held := max(server.SilenceTimeout, server.ConnectTimeout) + server.ResumeGrace
	return wholeSeconds(handshake + held + r.forecast.stalled + r.pace.round)
}

// timeToSettle is how long new sessions take to meet their fate, or to be past their faults and steady.
func (r *recovery) timeToSettle(hasStayers bool) time.Duration {
	if r.keepsOwnTime() {
		return ownModelPlay
	}
	if info := r.info; info != nil {
		// Time for a long first chunk, the faults and a few more steps.
		turns := time.Duration(r.Server.MaxSessions) * (r.Model.StartTime + r.forecast.stalled)
		period := max(r.pace.round, info.Rate.Duration(int64(info.Frames)))
		return wholeSeconds(handshake + max(turns+time.Duration(r.forecast.attempts+3)*period, r.Server.TimeLimit))
	}
	steps := r.forecast.attempts + 4
	if r.Checks.Floors {
		steps += 4 // for a whole stretch of steady play
	}
	switch disturbed := hasStayers || r.resumes() || r.hasSpectator(); {
	case !r.playsOn():
	case r.forecast.attempts > 0 || r.Model.StartTime > 0 || disturbed && (r.Server.MaxSessions > 1 || r.Server.TimerLateness > 0):
		steps += forgetSteps
	case disturbed:
		steps += int(2*handshake/r.pace.period) + 1
	}
	// The first chunk may be far longer than the others, and a failure repeats it.
	slowest := max(r.pace.frame, cmp.Or(r.Model.InputFPS, &r.Model.FPS).Duration(1))
	first := time.Duration((1+r.forecast.errors)*r.Model.FirstFrames+r.Model.FlushFrames) * slowest
	turns := time.Duration(r.Server.MaxSessions) * (r.Model.StartTime + r.forecast.stalled)
	settled := first + turns + time.Duration(steps)*r.pace.period
	return wholeSeconds(handshake + max(settled, r.Server.TimeLimit) + tapEvery + r.pace.mostLatency())
}

func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

func (r *recovery) expectOfServer() {
	const server = scenario.ServerName
	r.expect(server, "sessions_waiting == 0")
	restsOpen := r.forecast.fate == completes && r.Model.StayOpen && r.Server.TimeLimit == 0 && !r.shutsDown()
	switch {
	case r.playsOn() || restsOpen:
		r.expect(server, "sessions_active == %d", r.Server.MaxSessions)
	case r.isPattern && r.forecast.fate != unforeseen || r.shutsDown():
		r.expect(server, "sessions_active == 0")
	}
}

func (r *recovery) expectOfNewcomer(name string) {
	if r.shutsDown() {
		r.expect(name, "refusals == 1")
		return
	}
	r.expect(name, "refusals == 0")
	r.expect(name, "position == 0")
	if r.resumes() {
		r.expect(name, "connects == 2")
		r.expect(name, "resumes == 1")
		return // the reload may lose a message, so none is counted
	}
	r.expect(name, "connects == 1")
	if r.Server.TimeLimit > 0 {
		r.expect(name, "closed == 1")
		return
	}
	if !r.isPattern || r.forecast.fate == unforeseen {
		if len(r.Model.Faults) == 0 && r.Model.Camera.Trace == 0 { // a model that ends by itself may have no step left after them
			r.expect(name, "frames_shown > 0")
		}
		return
	}
	// A small buffer refuses taps during a stall.
	if r.Server.MaxBufferedEvents > 100 {
		r.expect(name, "errors == %d", r.forecast.errors)
	}
	switch r.forecast.fate {
	case completes:
		r.expect(name, "chunks_done == %d", r.forecast.chunks)
		if r.Server.EncodeTime <= r.Model.FPS.Duration(1)/2 { // a slower encoder drops frames
			r.expect(name, "frames_shown == %d", r.forecast.frames)
		}
		if r.Model.StayOpen {
			r.expect(name, "closed == 0")
		} else {
			r.expect(name, "completed == 1")
		}
	case fails:
		r.expect(name, "closed == 1")
		r.expect(name, "completed == 0")
	case endures:
		r.expect(name, "closed == 0")
	}
}

func (r *recovery) expectSteadyPlay(name string) {
	r.expectSteadyPicture(name)
	r.expect(name, "latency.last <= %v", r.pace.mostLatency().Round(ms))
}

// hearsBeeps reports whether a client on a clean link is sure to get a marked frame, and its sound.
func (r *recovery) hearsBeeps() bool {
	return r.Fidelity == scenario.Full && r.Server.EncodeTime < r.pace.frame/2 && r.pace.leastFrames(recent) > int(r.Model.FPS.Float())+1
}

func (r *recovery) expectSteadyPicture(name string) {
	r.expect(name, "connected == 1")
	if r.Model.Audio != nil && !slices.ContainsFunc(r.world.Clients, func(c scenario.Client) bool { return c.Name == name }) && r.hearsBeeps() {
		r.expect(name, "av_offset <= 40ms")
	}
	if least := r.pace.leastFrames(recent); least > 0 {
		r.expect(name, "frames_recent >= %d", least)
	}
	r.expect(name, "frames_recent <= %d", int(recent/r.Model.FPS.Duration(1))+2)
}
