package check

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

// The lengths of a trial, in beats. Most inputs show within the short one.
const (
	shortTrial = 6
	longTrial  = 24
)

// checkBlank looks further only if the run itself showed nothing but black.
func (b *Bench) checkBlank(played []*record) (*outcome.Failure, error) {
	lit := func(frames []frame) bool {
		return slices.ContainsFunc(frames, func(f frame) bool { return !f.isBlack() })
	}
	first := slices.IndexFunc(played, func(rollout *record) bool { return len(rollout.frames()) > 0 })
	if first < 0 || slices.ContainsFunc(played, func(rollout *record) bool { return lit(rollout.frames()) }) {
		return nil, nil
	}
	rollout := played[first]
	return b.once(Blank, rollout.calls[0].at, func() (*outcome.Failure, error) {
		for _, start := range b.startsLike(rollout) {
			p := b.busy(start, inputsOf(rollout))
			p.length += longTrial * b.beat()
			if frames, err := b.play("with every input in use", p, lit); lit(frames) || err != nil && !errors.Is(err, errRefused) {
				return nil, err
			}
		}
		return failed(Blank, 0, "every frame is black, whatever the player does\n"+
			"Likely cause: the output is never written, or floats from 0 to 1 are cast to bytes or declared as 0 to 255."), nil
	})
}

// startsLike returns a rollout's start as if it were its session's first, and then with the default
// start inputs too, since a player may have chosen some with which nothing moves.
func (b *Bench) startsLike(rollout *record) []model.Start {
	own := rollout.start
	own.Generation = 0
	usual := own
	var err error
	usual.Inputs, err = b.info.ResolveInputs(nil)
	for name, value := range own.Inputs {
		if err == nil && usual.Inputs[name] != value {
			return []model.Start{own, usual}
		}
	}
	return []model.Start{own}
}

// checkControls tries each input that a player used in the run.
func (b *Bench) checkControls(played []*record) (*outcome.Failure, error) {
	trials := trials{Bench: b, baselines: map[string][]frame{}}
	tried := map[string]bool{}
	for _, rollout := range played {
		for _, in := range inputsOf(rollout) {
			first := slices.IndexFunc(rollout.calls, func(c *call) bool { return slices.ContainsFunc(c.step.Input.Events, in.usedBy) })
			if first < 0 || tried[in.title] || !b.options.on(Controls+":"+in.Name) {
				continue
			}
			tried[in.title] = true
			failure, err := b.once(in.title, rollout.calls[first].at, func() (*outcome.Failure, error) { return trials.try(rollout, &in) })
			if failure != nil || err != nil {
				return failure, err
			}
		}
	}
	return nil, nil
}

// trials compare a probe with and without one input.
type trials struct {
	*Bench
	// baselines are the frames without it.
	baselines map[string][]frame
	// firstWindow is the input time of a rollout's first step.
	firstWindow time.Duration
}

func (t *trials) try(rollout *record, in *Input) (*outcome.Failure, error) {
	waiver := fmt.Sprintf("If that is meant, switch off %q.", Controls+":"+in.Name)
	first := rollout.calls[0].step.Input.Window
	t.firstWindow = first.End() - first.Start()
	works, err := t.search(rollout, in, 0)
	if err != nil {
		return nil, err
	}
	if !works {
		cause := "the model declares it and never reads it, reads it under another name, or reads it only at the start"
		if in.Uses[0].Kind == input.KeyDown && slices.Equal(t.info.Input.Keys, input.DefaultKeys()) {
			cause = "the model has the ten default keys, and must declare only those that it reads"
		}
		return failed(Controls, 0, "%s does not change the picture, alone or with any other input\nLikely cause: %s. %s", in.title, cause, waiver), nil
	}
	if works, err = t.search(rollout, in, 1); works || err != nil {
		return nil, err
	}
	return failed(Controls, 0, "%s does not change the picture after a reset, though it does before\n"+
		"Likely cause: state survives a reset, so that the model takes the input for one that it has applied already; "+
		"or the model misses what comes with a rollout's first step. %s", in.title, waiver), nil
}

// search looks for any way in which an input shows. A brake needs speed and a
// click needs a pointer, so it is also tried while each other input is in use.
func (t *trials) search(rollout *record, in *Input, generation int) (bool, error) {
	others := slices.DeleteFunc(inputsOf(rollout), func(other Input) bool { return in.overrules(&other, &rollout.spec) })
	beat, possible := t.beat(), false
	for _, start := range t.startsLike(rollout) {
		start.Generation = generation
		settings := []probe{{start: start, length: shortTrial * beat}, {start: start, length: longTrial * beat}}
		for _, other := range others {
			settings = append(settings, probe{start, t.using(other.Uses[0], 0, 2*shortTrial*beat), 2 * shortTrial * beat})
		}
		settings = append(settings, t.busy(start, others))
		for _, setting := range settings {
			for _, use := range in.Uses {
				shows, err := t.shows(setting, in, use)
				if errors.Is(err, errRefused) {
					continue
				}
				if possible = true; shows || err != nil {
					return shows, err
				}
			}
		}
	}
	return !possible, nil
}

func (t *trials) shows(setting probe, in *Input, use input.Event) (bool, error) {
	key := fmt.Sprint(setting)
	baseline, known := t.baselines[key]
	if !known {
		var err error
		if baseline, err = t.play("in a trial of "+in.title, setting, nil); err != nil {
			return false, err
		}
		if len(setting.events) == 0 { // The others are seldom needed twice.
			t.baselines[key] = baseline
		}
	}
	// It comes during play: after the first step, and a third of the way through if other inputs are to lead up to it.
	from := t.beat()
	if len(setting.events) > 0 {
		from = setting.length / 3
	}
	from = max(from, t.firstWindow)
	// A prompt that was set before a reset comes with the first step, and a short clip has no later one.
	if lasts(use) && setting.start.Generation > 0 || from >= t.info.Rate.Duration(int64(len(baseline))) {
		from = 0
	}
	differs := func(frames []frame) bool {
		shared := min(len(frames), len(baseline))
		return !slices.EqualFunc(frames[:shared], baseline[:shared], func(a, b frame) bool { return distance(a, b) <= t.noise() })
	}
	trial := setting
	trial.events = slices.Concat(setting.events, t.using(use, from, max(from+t.beat(), setting.length-2*t.beat())))
	frames, err := t.play("in a trial of "+in.title, trial, differs)
	return differs(frames) || len(frames) != len(baseline), err
}

// noise is the difference that chance may make. A model that repeats exactly may answer an input with one level.
func (b *Bench) noise() int {
	if b.options.Tolerance <= DefaultTolerance {
		return 0
	}
	return b.options.Tolerance
}
