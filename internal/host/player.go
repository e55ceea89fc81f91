package host

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

// Player steps a rollout as fast as it goes. It is for one goroutine.
type Player struct {
	// Input takes the events, which may all be pushed before the first step.
	Input *input.Pipeline
	// Spec is what the rollout takes.
	Spec input.Spec

	lane    *Lane
	answers answers
	shape   model.Shape
	window  input.Window
	// latest is the latest step.
	latest *model.Step
}

// Result is what one step did.
type Result struct {
	Report
	// Flushed counts the frames of the last flush, which Frames leaves out.
	Flushed int
	// Took is the step's time, less the time spent on its last frames, and
	// After that of the work that follows it.
	Took, After time.Duration
	// Audio is exactly the sound of all these frames, the flushed ones too.
	Audio []float32
	// NotFinite means that a frame had a NaN or an infinity.
	NotFinite bool
}

// Play starts a rollout. Start inputs that are not given take their defaults.
// The options' size is filled in from info.
func (h *Host) Play(ctx context.Context, info *model.Info, given map[string]model.Value, seed uint64, options input.Options) (*Player, error) {
	return h.startWithin(ctx, h.Limits, info, model.Start{Inputs: given, Seed: seed}, options)
}

func (h *Host) startWithin(ctx context.Context, limits Limits, info *model.Info, start model.Start, options input.Options) (_ *Player, err error) {
	if start.Inputs, err = info.ResolveInputs(start.Inputs); err != nil {
		return nil, err
	}
	p := &Player{answers: answers{started: make(chan Started, 1), stepped: make(chan Stepped, 1), readied: make(chan Readied, 1)}}
	p.lane = h.NewLane(info, &p.answers, slog.New(slog.DiscardHandler))
	p.lane.limits = limits
	p.lane.Start(start)
	started, err := await(ctx, p.lane, p.answers.started)
	if err = cmp.Or(err, started.Err); err == nil {
		options.Width, options.Height = info.Width, info.Height
		p.Spec, p.shape = info.Input.Tailored(started.Spec), started.Shape
		p.Input, err = input.NewPipeline(p.Spec, options)
	}
	if err != nil {
		p.lane.Close(func(error) {})
		return nil, err
	}
	p.window.Rate = p.shape.InputRate
	return p, nil
}

// Shape returns what the next step asks for, or that the rollout is complete.
func (p *Player) Shape() model.Shape { return p.shape }

// Time returns the end of the latest step's window.
func (p *Player) Time() time.Duration { return p.window.End() }

// NextWindow returns the window that follows the latest, the first at time 0.
func (p *Player) NextWindow() input.Window {
	window := p.window
	if window.Rate != p.shape.InputRate {
		window = input.Window{Origin: window.End(), Rate: p.shape.InputRate}
	}
	return window.Next(p.shape.InputFrames)
}

var errComplete = model.Fatal(errors.New("the rollout is complete"))

// Step is StepWindow on NextWindow.
func (p *Player) Step(ctx context.Context, use func(media.Frames) error) (Result, error) {
	return p.StepWindow(ctx, p.NextWindow(), use)
}

// StepWindow is StepSample on what Input has for a window.
func (p *Player) StepWindow(ctx context.Context, window input.Window, use func(media.Frames) error) (Result, error) {
	if p.shape.Complete {
		return Result{}, errComplete
	}
	sample, _, err := p.Input.Sample(window)
	if err != nil {
		return Result{}, model.Fatal(err)
	}
	return p.StepSample(ctx, sample, use)
}

// StepSample makes the next chunk, and the last flush if that completes the
// rollout. Each batch of frames goes to use, on the worker's thread, and is valid
// until that returns. After an error that is not model.IsFatal, the next step can go on.
func (p *Player) StepSample(ctx context.Context, sample input.Sample, use func(media.Frames) error) (Result, error) {
	if p.shape.Complete {
		return Result{}, errComplete
	}
	step := &model.Step{Frames: p.shape.Frames, Input: sample}
	if p.latest != nil {
		step.Index = p.latest.Index + 1
	}
	return p.run(ctx, step, use, func() { p.lane.Step(step, time.Time{}) })
}

// Remake rewinds the latest step, and makes it again from another sample.
func (p *Player) Remake(ctx context.Context, sample input.Sample, use func(media.Frames) error) (Result, error) {
	if p.latest == nil || p.shape.Complete {
		return Result{}, model.Fatal(errors.New("there is no step to rewind"))
	}
	step := &model.Step{Index: p.latest.Index, Frames: p.latest.Frames, Input: sample}
	return p.run(ctx, step, use, func() { p.lane.Remake(step) })
}

func (p *Player) run(ctx context.Context, step *model.Step, use func(media.Frames) error, submit func()) (Result, error) {
	if p.lane.ended.Load() {
		return Result{}, errEnded
	}
	p.latest, p.window = step, step.Input.Window
	p.answers.use, p.answers.result = use, Result{}
	submit()
	stepped, err := await(ctx, p.lane, p.answers.stepped)
	if err != nil || model.IsFatal(stepped.Err) {
		p.lane.ended.Store(true)
		return Result{}, cmp.Or(err, stepped.Err)
	}
	readied, err := await(ctx, p.lane, p.answers.readied)
	if model.IsFatal(readied.Err) {
		defer p.lane.ended.Store(true) // once the result is taken
	}
	if readied.Shape != nil {
		p.shape = *readied.Shape
	}
	if stepped.Err != nil {
		p.Input.StepFailed()
		return Result{}, errors.Join(stepped.Err, err, readied.Err)
	}
	var result Result
	if err = cmp.Or(err, readied.Err); !p.lane.ended.Load() { // else the call may be writing it still
		result = p.answers.result
	}
	result.Report, result.Took, result.After, result.Flushed = stepped.Report, stepped.Took, readied.After, readied.Flushed
	return result, err
}

// Close closes the rollout, and waits for that until ctx ends.
func (p *Player) Close(ctx context.Context) error {
	closed := make(chan error, 1)
	p.lane.Close(func(err error) { closed <- err })
	closeErr, err := await(ctx, p.lane, closed)
	return cmp.Or(err, closeErr)
}

// await ends the lane and its call if ctx ends first: nobody else wants the answer.
func await[T any](ctx context.Context, l *Lane, from <-chan T) (answer T, err error) {
	select {
	case answer = <-from:
		return answer, nil
	case <-ctx.Done():
		l.ended.Store(true)
		if cancel := l.interrupt.Load(); cancel != nil {
			(*cancel)()
		}
		return answer, ctx.Err()
	}
}

// answers is a Player's Listener.
type answers struct {
	started chan Started
	stepped chan Stepped
	readied chan Readied
	use     func(media.Frames) error
	result  Result
}

func (a *answers) Started(started Started) { signal(a.started, started) }
func (a *answers) Readied(readied Readied) { signal(a.readied, readied) }
func (a *answers) Invite(Invitation) bool  { return false }

func (a *answers) Made(batch Batch) error {
	defer batch.Discard()
	a.result.Audio = append(a.result.Audio, batch.Audio...)
	a.result.NotFinite = a.result.NotFinite || media.NotFinite(batch.Frames)
	return a.use(batch.Frames)
}

func (a *answers) Stepped(stepped Stepped) {
	if stepped.Last.Frames != nil {
		stepped.Err = a.Made(stepped.Last)
	}
	signal(a.stepped, stepped)
}
