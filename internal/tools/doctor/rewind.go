package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/host"
)

// visibleJump is a mean change of brightness, in levels of 255, that a player would notice.
const visibleJump = 2

// rewinding is a rollout whose every step is made twice without its input, and then with it.
type rewinding struct {
	checksum uint32
	player   *host.Player
	window   input.Window
	// differs is set once a step has not repeated itself.
	differs bool
	// jump is the most that a frame before the input changed, and motion the usual change from frame to frame.
	jump   float64
	motion []float64
}

// checkRewind holds a rewound rollout to the timed one, which had the same input the first time.
func (e *exam) checkRewind(ctx context.Context, timed *run, repeats bool) (err error) {
	w := new(rewinding)
	if w.player, err = e.start(ctx); err != nil {
		return fmt.Errorf("its start: %w", err)
	}
	defer func() { err = errors.Join(err, w.player.Close(ctx)) }()
	// A step that completes the rollout is never undone.
	steps := timed.steps[:len(timed.steps)-1]
	for index, plain := range steps {
		if w.player.Shape().Complete {
			e.fail("with rewinds the rollout was complete after %s, and without them it went on; rewind must undo the count of steps too", counted(index, "step"))
			return nil
		}
		if err := e.remake(ctx, w, index); err != nil {
			return fmt.Errorf("step %d: %w", index, err)
		}
		if w.differs && !repeats {
			e.warn("step %d gave other frames after a rewind; draw random numbers from start.seed, and let rewind restore their state", index)
			break
		}
		if repeats && (w.differs || w.checksum != plain.checksum) {
			e.fail("step %d gave other frames after a rewind than without one; rewind must undo all that the step changed, random state included", index)
			return nil
		}
	}
	if len(steps) == 0 {
		return nil
	}
	if !w.differs {
		e.ok("a rewound step repeats exactly")
	}
	e.judgeSeam(w, figuresOf(e.info, timed))
	return nil
}

func (e *exam) remake(ctx context.Context, w *rewinding, index int) error {
	shape := w.player.Shape()
	w.window = w.player.NextWindow()
	at := w.window.Start() + midway(shape)
	events := tryEveryInput(&w.player.Spec, index)
	for i := range events {
		events[i].At = at
	}
	before, err := w.make(ctx, nil, false)
	if err != nil {
		return err
	}
	again, err := w.make(ctx, nil, true)
	if err != nil {
		return err
	}
	w.differs = !slices.EqualFunc(before, again, func(a, b *media.I420) bool { return bytes.Equal(a.Pix, b.Pix) })
	after, err := w.make(ctx, events, true)
	for _, picture := range after {
		w.checksum = crc32.Update(w.checksum, crc32.IEEETable, picture.Pix)
	}
	if count := min(len(before), len(after)); err == nil && count > 1 {
		if last := w.window.FrameAt(at, count) - 1; last >= 0 {
			w.jump = max(w.jump, difference(before[last], after[last]))
			w.motion = append(w.motion, difference(after[last], after[last+1]))
		}
	}
	return err
}

// make steps on the window, or rewinds and steps on it again.
func (w *rewinding) make(ctx context.Context, events []input.Event, again bool) (pictures []*media.I420, err error) {
	sample, err := w.player.Input.Replay(w.window, events, again)
	if err != nil {
		return nil, err
	}
	step := w.player.StepSample
	if again {
		step = w.player.Remake
	}
	_, err = step(ctx, sample, func(frames media.Frames) error {
		for index := range frames.Len() {
			pictures = append(pictures, media.NewI420(frames.Size()))
			if err := frames.ToI420(index, pictures[len(pictures)-1]); err != nil {
				return err
			}
		}
		return nil
	})
	return pictures, err
}

// difference is the mean over the pixels' brightness.
func difference(a, b *media.I420) float64 {
	sum := 0
	for i, level := range a.Y {
		sum += int(max(level, b.Y[i]) - min(level, b.Y[i]))
	}
	return float64(sum) / float64(len(a.Y))
}

func (e *exam) judgeSeam(w *rewinding, f *figures) {
	if busy, video := f.busy.mean(), f.video.mean(); len(w.motion) == 0 || 2*busy > video {
		e.warn("the rewind policy gains nothing here: it needs chunks of several frames, made in under half the time that they play")
	}
	if len(w.motion) == 0 {
		return
	}
	usual := 0.0
	for _, motion := range w.motion {
		usual += motion / float64(len(w.motion))
	}
	text := fmt.Sprintf("at a rewind's seam the picture jumps by up to %.1f levels of 255, and from frame to frame it changes by %.1f", w.jump, usual)
	if w.jump > max(usual, visibleJump) {
		e.warn("%s. Input changes frames from before it, as a new prompt or control can, so players would see the seam", text)
	} else {
		e.ok("%s", text)
	}
}
