package session

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol"
)

// answers listens to a session's lane. It turns the model's frames into
// pictures, and posts each answer as an event.
type answers struct {
	runner *runner
	worker *worker
	loaded *loadedModel
	lane   *host.Lane
	logger *slog.Logger
	// lost silences the answers once the model is gone: the worker ends its sessions.
	lost atomic.Bool
	// step is the index of the step under way.
	step atomic.Int64

	warnedFields bool
}

func (a *answers) isLost(err error) bool {
	if err != nil && a.worker.Lose(err) {
		a.lost.Store(true)
	}
	return a.lost.Load()
}

func (a *answers) Started(answer host.Started) {
	if !a.isLost(answer.Err) {
		a.runner.postHolding(a.lane, started{answer.Spec, answer.Shape, answer.Err})
	}
}

func (a *answers) Made(batch host.Batch) error {
	pending := a.begin(batch)
	a.runner.post(made{pending.pictures})
	a.convert(pending)
	return nil
}

func (a *answers) Stepped(answer host.Stepped) {
	if a.isLost(answer.Err) {
		answer.Last.Discard()
		return
	}
	// Posted before the conversion, so that the first frame does not wait for the rest.
	pending := a.begin(answer.Last)
	a.runner.post(stepped{
		pictures: pending.pictures, took: answer.Took, waited: answer.Waited, together: answer.Together, err: answer.Err,
		fields: a.bound(answer.Fields), stages: slices.Clone(answer.Stages[:min(len(answer.Stages), protocol.MaxFields)]),
	})
	a.convert(pending)
}

func (a *answers) Readied(answer host.Readied) {
	if !a.isLost(answer.Err) {
		a.runner.postHolding(a.lane, readied{answer.Shape, answer.After, answer.Err})
	}
}

func (a *answers) Invite(to host.Invitation) bool {
	return a.runner.inbox.Post(letter{event: invited{to}, holds: a.lane})
}

func (a *answers) begin(batch host.Batch) conversion {
	if batch.Frames == nil {
		return conversion{}
	}
	return a.loaded.pictures.begin(batch)
}

// convert overlaps the model's next call, if the model lends its memory that long.
func (a *answers) convert(pending conversion) {
	step := a.step.Load()
	if pending.Release != nil {
		a.loaded.converting.Go(func() { a.finishConversion(pending, step) })
	} else if pending.Frames != nil {
		a.finishConversion(pending, step)
	}
}

func (a *answers) finishConversion(pending conversion, step int64) {
	defer pending.Discard()
	err := pending.finish()
	if err != nil && !a.isLost(err) {
		a.logger.Error("the model failed", "call", "converting frames", "error", err.Error())
		a.runner.post(stopped{protocol.ReasonModelFailed, fmt.Errorf("converting frames: %w", err)})
	}
	if err == nil && !a.loaded.warnedNaN.Load() && media.NotFinite(pending.Frames) && !a.loaded.warnedNaN.Swap(true) {
		a.logger.Warn(fmt.Sprintf("step %d made frames with NaN or infinite values; NaN shows as black", step), "step", step)
	}
}

func (a *answers) bound(given map[string]any) protocol.Fields {
	kept := protocol.BoundFields(given)
	if kept.Refused != "" && !a.warnedFields {
		a.warnedFields = true
		a.logger.Warn("a field of the model is left out of chunk_done: it must be JSON, have a name of its own and fit the limits",
			"field", kept.Refused, "max_fields", protocol.MaxFields, "max_bytes", protocol.MaxFieldBytes)
	}
	return kept
}

// slowSteps in a row behind real time earn a warning.
const slowSteps = 3

// pace notices a model that is slower than real time.
type pace struct {
	took, played time.Duration
	behind       int
}

func (p *pace) observe(note *Note, a *answers) {
	switch {
	case note.Remade > 0:
	case note.Kind == Stepped:
		p.took, p.played = note.Took, a.loaded.info.Rate.Duration(int64(note.Frames))
	case note.Kind == Finished && p.played > 0 && p.took+note.Took > p.played:
		if p.behind++; p.behind == slowSteps && !a.loaded.warnedSlow.Swap(true) {
			a.logger.Warn("the model is too slow for real time, so the video will stutter; lower its frame rate or speed up its step",
				"step_ms", protocol.Milliseconds(p.took+note.Took), "play_ms", protocol.Milliseconds(p.played))
		}
	case note.Kind == Finished:
		p.behind = 0
	}
}
