package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
	"github.com/worldtick/worldtick/internal/scenario"
)

const (
	// quietSteps are made without input, twice, to have something to compare with.
	quietSteps = 3
	// maxTogether bounds how many rollouts are opened at once.
	maxTogether = 16
)

// Plan says how to examine a model.
type Plan struct {
	Limits host.Limits
	// Steps is how many to time.
	Steps int
	// Inputs are start inputs, each NAME=VALUE. A file's value is its path.
	Inputs []string
}

// exam is one model's examination.
type exam struct {
	*Doctor
	host   *host.Host
	info   *model.Info
	inputs map[string]model.Value
	sawNaN bool
}

// Model examines a model and closes it. It returns a scenario with the measured
// figures, or nil if it did not get that far. An error is a fault in the plan.
func (d *Doctor) Model(ctx context.Context, m model.Model, plan Plan) (*scenario.Scenario, error) {
	e := &exam{Doctor: d, host: host.NewHost(m, d.Clock, plan.Limits)}
	defer func() {
		if err := e.host.Close(); err != nil {
			d.fail("closing the model: %v", err)
		}
	}()
	began := d.Clock.Now()
	var err error
	if e.info, err = e.host.Describe(ctx, host.AllDevices...); err != nil {
		d.fail("%v", err)
		return nil, nil
	}
	d.Info = e.info
	d.ok("%s", summary(e.info))
	if e.inputs, err = startInputs(e.info, plan.Inputs); err != nil {
		return nil, err
	}
	if err := e.host.Load(ctx); err != nil {
		d.fail("loading: %v", err)
		return nil, nil
	}
	d.ok("loads in %v", rounded(d.Clock.Since(began)))
	timed, err := e.examine(ctx, plan.Steps)
	if err != nil {
		d.fail("%v", err)
		return nil, nil
	}
	figures := figuresOf(e.info, timed)
	if err := e.timeBatches(ctx, figures); err != nil {
		d.fail("%v", err)
	}
	d.judge(figures)
	d.checkEncoder(timed.pictures, e.info.Rate.Float())
	return figures.scenario(), nil
}

// examine plays the model in every way that a server would, and returns the timed run.
func (e *exam) examine(ctx context.Context, steps int) (*run, error) {
	// As in a server's warm-up, the first steps may compile for minutes.
	usual := e.host.Limits
	e.host.Limits.Start, e.host.Limits.Step = usual.Load, usual.Load
	cold, err := e.play(ctx, e.warm, nil)
	e.host.Limits = usual
	if err != nil {
		return nil, fmt.Errorf("the first rollout: %w", err)
	}
	timed, err := e.play(ctx, after(steps), tryEveryInput)
	if err != nil {
		return nil, fmt.Errorf("a rollout with input: %w", err)
	}
	if len(timed.pictures) == 0 {
		return nil, fmt.Errorf("%s gave no frame; return frames from step, or try more with --steps", counted(len(timed.steps), "step"))
	}
	ending := ""
	if timed.complete {
		ending = ", and then the rollout was complete"
	}
	e.ok("%s with input gave %s of the declared size%s", counted(len(timed.steps), "step"), counted(timed.frames(), "frame"), ending)
	again, err := e.play(ctx, after(quietSteps), nil)
	if err != nil {
		return nil, fmt.Errorf("a third rollout: %w", err)
	}
	e.checkWarmup(cold, timed)
	e.checkPictures(cold, timed, again)
	e.checkSound(timed)
	if e.info.Rewinds {
		if err := e.checkRewind(ctx, timed, cold.startsLike(again, quietSteps) && !timed.failed); err != nil {
			return nil, fmt.Errorf("a rollout with rewinds: %w", err)
		}
	}
	return timed, e.checkCapacity(ctx)
}

// checkWarmup looks for a slow early step that a player would have to sit through.
func (e *exam) checkWarmup(cold, warm *run) {
	warmed := e.info.WarmupChunks
	if warmed == model.WarmUntilSettled {
		warmed = len(cold.steps)
	}
	if _, err := startinput.WithStandIns(e.info, nil); err != nil && warmed > 0 {
		e.warn("a server cannot warm it up: %v; give that input a default", err)
		return
	}
	for index, step := range slices.Backward(cold.steps[:min(len(cold.steps), len(warm.steps))]) {
		if index >= warmed && step.Took > 3*warm.steps[index].Took+noticeable {
			e.warn("step %d took %v the first time and %v later; set warmup_chunks to %d",
				index, rounded(step.Took), rounded(warm.steps[index].Took), index+1)
			return
		}
	}
}

func (e *exam) checkPictures(cold, timed, again *run) {
	repeats := cold.startsLike(again, quietSteps)
	switch {
	case !repeats:
		e.warn("two rollouts with the same input and seed differ; either reset keeps something of the last one, or random numbers do not come from start.seed")
	case len(e.info.Input.Keys) > 0 && len(timed.steps) >= quietSteps && cold.startsLike(timed, quietSteps):
		e.warn("holding %q for %d steps did not change the picture", e.info.Input.Keys[0].Name, quietSteps)
	default:
		e.ok("a new rollout starts afresh")
	}
	const midGrey = 125 // the luma of 0.0 in the range -1..1
	switch {
	case e.sawNaN:
	case timed.darkest == timed.brightest:
		e.warn("every pixel has the same brightness; check the declared range")
	case timed.signed && timed.darkest >= midGrey:
		e.warn(`no pixel is darker than mid-grey; if the values are in 0..1 or 0..255, declare the range "zero_one" or "uint8"`)
	}
}

func (e *exam) checkSound(timed *run) {
	if e.info.Audio.Rate == 0 {
		return
	}
	var loudest float32
	for _, step := range timed.steps {
		loudest = max(loudest, step.loudest)
	}
	switch {
	case loudest == 0:
		e.warn("it declares sound, and %s with input were silent", counted(len(timed.steps), "step"))
	case loudest >= 1:
		e.warn("its sound reaches full scale, and may be clipped; samples go from -1 to 1")
	default:
		e.ok("its sound peaks at %.2f of full scale", loudest)
	}
}

func (e *exam) checkCapacity(ctx context.Context) (err error) {
	count := min(e.info.MaxRollouts, maxTogether)
	if count < 2 {
		return nil
	}
	for number := 1; number <= count; number++ {
		player, failure := e.start(ctx)
		if failure == nil {
			defer func() { err = errors.Join(err, player.Close(ctx)) }()
			if !player.Shape().Complete {
				_, failure = player.Step(ctx, discard)
			}
		}
		if failure != nil {
			return fmt.Errorf("rollout %d of the %d that it declares it can hold: %w", number, e.info.MaxRollouts, failure)
		}
	}
	e.ok("holds %d rollouts at once", count)
	return nil
}

func summary(info *model.Info) string {
	parts := []string{
		fmt.Sprintf("model %q is %dx%d at %v fps", info.Name, info.Width, info.Height, info.Rate),
		counted(info.Frames, "frame") + " a chunk",
		counted(len(info.Input.Keys), "key"),
	}
	if count := len(info.Input.Events); count > 0 {
		parts = append(parts, counted(count, "text event"))
	}
	if count := len(info.Input.Controls); count > 0 {
		parts = append(parts, counted(count, "control"))
	}
	for _, declared := range []struct {
		has  bool
		name string
	}{
		{info.Input.Mouse, "mouse"}, {info.Input.Pointer, "pointer"}, {info.Input.Gamepad, "gamepad"},
		{info.Input.LivePrompt, "live prompt"}, {info.Audio.Rate > 0, "sound"},
	} {
		if declared.has {
			parts = append(parts, declared.name)
		}
	}
	if count := len(info.StartInputs); count > 0 {
		parts = append(parts, counted(count, "start input"))
	}
	return strings.Join(parts, ", ")
}
