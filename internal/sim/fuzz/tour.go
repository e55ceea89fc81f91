package fuzz

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/check"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

// Chance would be slow to use every input, and would never play for long. So
// some runs of a checked campaign, by their numbers, are made and not drawn.
const (
	tourRun    = 0
	rewindRun  = 2
	resetsRun  = 3
	cornersRun = 5
)

// Each of these runs is one rollout, four times as long as the one before. It is
// made only if that one was quick, so that a slow model is not held up for hours.
var marathonRuns = []int{1, 4, 20, 60}

const (
	firstMarathon = 128 // chunks
	quickMarathon = 5 * time.Second
	manyResets    = 150
	// lastTaps is the end of a marathon, in which every key is pressed.
	lastTaps = 9 * time.Second
)

// madeForChecks returns the scenario of a run that is not drawn, or nil.
func (c *campaign) madeForChecks(number int) *scenario.Scenario {
	if c.Check == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	chunk := c.Info.Rate.Duration(int64(c.Info.Frames))
	t := tourist{info: c.Info, inputs: check.Inputs(&c.Info.Input), beat: (max(chunk, 500*ms) + 249*ms).Truncate(250 * ms)}
	s := scenario.Default()
	switch marathon := slices.Index(marathonRuns, number); {
	case number == tourRun:
		t.tour(s)
	case number == rewindRun && c.Info.Rewinds:
		t.tour(s)
		s.Server.InputPolicy = input.Rewind
	case number == resetsRun && c.marathons > 0:
		t.resets(s)
	case number == cornersRun:
		t.corners(s)
	case marathon >= 0 && marathon <= c.marathons && c.Fidelity != scenario.Full:
		t.marathon(s, min(chunk*firstMarathon<<(2*marathon), scenario.MaxDuration/2))
	default:
		return nil
	}
	if s.Fidelity, s.Seed, s.Checks = scenario.Core, c.Seed%9999+1, c.Checks; c.Fidelity != "" {
		s.Fidelity = c.Fidelity
	}
	if c.Worker { // Quick enough for every player, and for a step to be made again.
		s.Model.StepTime = (chunk / 8).Truncate(ms)
	}
	return s
}

func (c *campaign) runMade(ctx context.Context, s *scenario.Scenario, number int) (*outcome.Result, error) {
	result, err := c.Check(ctx, s, Rigour{Quick: number != tourRun})
	if marathon := slices.Index(marathonRuns, number); err == nil && marathon >= 0 && result.Wall < quickMarathon {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.marathons = max(c.marathons, marathon+1)
	}
	return result, err
}

// tourist writes scripts that use what a model declares.
type tourist struct {
	info   *model.Info
	inputs []check.Input
	// beat is at least a chunk.
	beat   time.Duration
	now    time.Duration
	script []scenario.Action
}

func (t *tourist) add(action scenario.Action) {
	action.At = t.now
	t.script, t.now = append(t.script, action), t.now+t.beat
}

// leave ends one client's script, and lets the scenario last until it has been played.
func (t *tourist) leave(s *scenario.Scenario) {
	s.Clients = append(s.Clients, scenario.NewClient(fmt.Sprint("p", len(s.Clients)+1), t.script...))
	s.Duration = max(s.Duration, wholeSeconds(t.now+2*t.beat))
	t.now, t.script = 0, nil
}

// tour has one player use every input, across resets and then in a session each,
// in case rollouts are short. Others play beside: one in step with it, and one not.
func (t *tourist) tour(s *scenario.Scenario) {
	s.Server.MaxSessions = min(max(t.info.MaxRollouts, 1), 3)
	for player := range s.Server.MaxSessions {
		if player == 2 {
			t.now = t.beat * 13 / 10
		}
		t.add(scenario.Action{Do: scenario.Connect, Inputs: check.StartInputs(t.info, player)})
		for round := range 2 {
			for i := range t.inputs {
				t.use(t.inputs[(i+player)%len(t.inputs)], round+player)
			}
			t.now += t.beat
			t.add(scenario.Action{Do: scenario.Reset})
		}
		for i := 0; player == 0 && i <= len(t.inputs); i++ {
			t.now += t.beat
			if t.add(scenario.Action{Do: scenario.Reload, Inputs: check.StartInputs(t.info, i)}); i < len(t.inputs) {
				t.use(t.inputs[i], 0)
			}
		}
		t.leave(s)
	}
}

func (t *tourist) resets(s *scenario.Scenario) {
	t.add(scenario.Action{Do: scenario.Connect, Inputs: check.StartInputs(t.info, 0)})
	t.add(scenario.Action{Do: scenario.Reset, Every: 2 * t.beat, Times: manyResets})
	t.now += 2 * t.beat * manyResets
	t.leave(s)
}

// maxPairedKeys bounds the pairs, for a model with a whole keyboard.
const maxPairedKeys = 12

// oddPrompt is longer than CLIP's 77 tokens, and is not ASCII.
var oddPrompt = strings.Repeat("a café by the 海 at dusk, ", 14) + "🌅"

// corners holds each pair of keys and then all of them, and uses each other input in every way.
func (t *tourist) corners(s *scenario.Scenario) {
	t.add(scenario.Action{Do: scenario.Connect, Inputs: check.StartInputs(t.info, 0)})
	together := func(keys ...input.Key) {
		for _, key := range keys {
			t.script = append(t.script, scenario.Action{At: t.now, Do: scenario.Tap, Key: key.Name, Hold: new(t.beat / 2)})
		}
		t.now += t.beat / 2
	}
	keys := t.info.Input.Keys[:min(len(t.info.Input.Keys), maxPairedKeys)]
	for i, key := range keys {
		for _, other := range keys[:i] {
			together(other, key)
		}
	}
	together(keys...)
	for _, in := range t.inputs[len(t.info.Input.Keys):] {
		for way := range in.Uses {
			t.use(in, way)
		}
	}
	if t.info.Input.LivePrompt {
		t.add(scenario.Action{Do: scenario.Prompt, Text: oddPrompt})
	}
	t.leave(s)
}

// marathon holds the first key for half of a long rollout and each other in turn, so that positions grow.
func (t *tourist) marathon(s *scenario.Scenario, length time.Duration) {
	keys := t.info.Input.Keys
	t.add(scenario.Action{Do: scenario.Connect, Inputs: check.StartInputs(t.info, 0)})
	tap := func(key input.Key, hold time.Duration) {
		t.script, t.now = append(t.script, scenario.Action{At: t.now, Do: scenario.Tap, Key: key.Name, Hold: &hold}), t.now+hold
	}
	for i, key := range keys {
		if i == 0 {
			tap(key, wholeSeconds(length/2))
		} else {
			tap(key, (length / 2 / time.Duration(len(keys)-1)).Truncate(100*ms))
		}
	}
	t.now = max(t.now, length) + 4*time.Second
	for _, key := range keys {
		tap(key, (lastTaps / time.Duration(len(keys))).Truncate(ms))
	}
	t.now -= t.beat
	t.leave(s)
}

// use adds the line for one way of using an input.
func (t *tourist) use(in check.Input, way int) {
	action := scenario.ActionOf(in.Uses[way%len(in.Uses)])
	switch action.Do {
	case scenario.KeyDown:
		action.Do, action.Hold = scenario.Tap, new(t.beat)
	case scenario.Gamepad:
		t.add(action)
		action.Pad = scenario.Pad{}
	}
	t.add(action)
}
