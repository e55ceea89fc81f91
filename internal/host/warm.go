package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
)

const (
	// steadyChunks in a row must be near the quickest for a warm-up to settle.
	steadyChunks = 3
	// compileChunks covers a model that compiles again when its cache first fills or rolls.
	compileChunks = 12
	maxWarmChunks = 32
)

// Settled reports whether a warm-up whose steps took these times is over. Any
// sign of compiling, a slow step or one behind real time, makes it a long one.
func Settled(info *model.Info, took []time.Duration) bool {
	if len(took) < steadyChunks {
		return false
	}
	steady := slices.Min(took)*3/2 + 20*time.Millisecond
	if len(took) < compileChunks {
		return slices.Max(took) <= min(steady, info.Rate.Duration(int64(info.Frames)))
	}
	return len(took) >= maxWarmChunks || slices.Max(took[len(took)-steadyChunks:]) <= steady
}

func (r *Replica) warm(ctx context.Context, info *model.Info) error {
	chunks := r.WarmupChunks
	if chunks < 0 {
		chunks = info.WarmupChunks
	}
	if chunks == 0 {
		return nil
	}
	inputs, err := startinput.WithStandIns(info, nil)
	if err != nil {
		r.Logger.Warn("no warm-up: nothing stands in for a player's start inputs", "error", err.Error())
		return nil
	}
	// A first step may compile for minutes, so the load's limit is the only one.
	limits := r.Limits
	limits.Start, limits.Step = limits.Load, limits.Load
	player, err := r.startWithin(ctx, limits, info, model.Start{Inputs: inputs}, input.Options{})
	if err != nil && ctx.Err() == nil && len(inputs) > 0 {
		r.Logger.Warn("no warm-up: the model does not start from made-up start inputs", "error", err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	var took []time.Duration
	for err == nil && !player.Shape().Complete && len(took) != chunks && (chunks > 0 || !Settled(info, took)) {
		if chunks > 0 {
			r.Watcher.Warming(fmt.Sprintf("chunk %d of %d", len(took)+1, chunks))
		} else {
			r.Watcher.Warming(fmt.Sprintf("chunk %d, until step times settle", len(took)+1))
		}
		var result Result
		result, err = player.Step(ctx, func(frames media.Frames) error {
			return frames.ToI420(frames.Len()-1, media.NewI420(frames.Size()))
		})
		took = append(took, result.Took+result.After)
	}
	return errors.Join(err, player.Close(ctx))
}
