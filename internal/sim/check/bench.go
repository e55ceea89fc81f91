package check

import (
	"context"
	"errors"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

// Bench is the model under test, after a run.
type Bench struct {
	// Open returns the model, to be described, loaded and closed. If fresh, it has had no rollout.
	Open func(fresh bool) model.Model
	// SameProcess means that a fresh model still shares global state with the one before.
	SameProcess bool
	// Memory, if set, returns the bytes that the model holds.
	Memory func() (int64, error)
	// Verdicts, if set, remembers from run to run what does not depend on the run. A nil one is a pass.
	Verdicts map[string]*outcome.Failure
	// Alive, if set, is called often.
	Alive func()
	// Quick gives no cause and no picture, and never asks for a fresh model.
	Quick bool

	options Options
	info    *model.Info
	host    *host.Host
	// recorder follows the bench's own rollouts.
	recorder *Recorder
}

// AfterRun begins the message of a failure in one of the bench's own rollouts.
const AfterRun = "after the run, "

// halt is a failure that ends the checks, such as an exception in a replay.
type halt struct{ *outcome.Failure }

func (h halt) Error() string { return h.Message }

// Check makes the checks that follow a run, and returns the first failure or
// nil. An error means that the model could not be checked.
func (b *Bench) Check(run *Recorder) (_ *outcome.Failure, err error) {
	played := run.played()
	if len(played) == 0 {
		return nil, nil
	}
	b.options, b.info = *run.options, &run.info
	defer func() { err = errors.Join(err, b.close()) }()
	for _, check := range []struct {
		name string
		run  func([]*record) (*outcome.Failure, error)
	}{
		{Replay, b.checkReplays}, {Blank, b.checkBlank}, {Controls, b.checkControls}, {Controls, b.checkLateControls}, {Memory, b.checkMemory},
	} {
		if !b.options.on(check.name) {
			continue
		}
		if b.host == nil {
			if err := b.open(false); err != nil {
				return nil, err
			}
		}
		failure, err := check.run(played)
		if halted, ok := errors.AsType[halt](err); ok {
			return halted.Failure, nil
		}
		if failure != nil || err != nil {
			return failure, err
		}
	}
	return nil, nil
}

func (b *Bench) open(fresh bool) error {
	if err := b.close(); err != nil {
		return err
	}
	b.recorder = NewRecorder(&b.options, func() time.Duration {
		if b.Alive != nil {
			b.Alive()
		}
		return 0
	})
	// A worker keeps limits of its own, and a Go model is on virtual time.
	limits := host.DefaultLimits()
	limits.Load, limits.Start, limits.Step = 24*time.Hour, 24*time.Hour, 24*time.Hour
	limits.MaxFrameSide = max(b.info.Width, b.info.Height)
	b.host = host.NewHost(b.recorder.Wrap(b.Open(fresh)), clock.New(), limits)
	if _, err := b.host.Describe(context.Background(), host.AllDevices...); err != nil {
		return err
	}
	return b.host.Load(context.Background())
}

func (b *Bench) close() error {
	open := b.host
	if b.host = nil; open == nil {
		return nil
	}
	return open.Close()
}

// recording returns what the rollout that play starts has done. A failure of a
// check on the way halts the bench, and doing says what the rollout was for.
func (b *Bench) recording(doing string, play func() error) (*record, error) {
	b.recorder.records, b.recorder.room = nil, maxKeptBytes
	err := play()
	if panicked, ok := errors.AsType[*model.PanicError](err); ok && model.IsFatal(err) {
		b.recorder.fail(Errors, "%v", panicked)
	}
	if failures := b.recorder.Failures(); len(failures) > 0 {
		failures[0].Message = AfterRun + doing + ", " + failures[0].Message
		return nil, halt{&failures[0]}
	}
	if len(b.recorder.records) == 0 {
		return &record{}, nil // It did not start, and that check is off.
	}
	return b.recorder.records[0], nil
}

// once makes a check that does not depend on the run, unless its verdict is known.
func (b *Bench) once(key string, at time.Duration, check func() (*outcome.Failure, error)) (*outcome.Failure, error) {
	verdict, known := b.Verdicts[key]
	if !known {
		var err error
		if verdict, err = check(); err != nil {
			halted, ok := errors.AsType[halt](err)
			if !ok {
				return nil, err
			}
			verdict = halted.Failure
		}
		if b.Verdicts != nil {
			b.Verdicts[key] = verdict
		}
	}
	if verdict == nil {
		return nil, nil
	}
	failure := *verdict
	failure.At = at
	return &failure, nil
}
