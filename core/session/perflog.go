package session

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/protocol"
)

// perfLog logs a session's speed for chunk 0 and every nth after it. Rates
// cover the time since the previous line.
type perfLog struct {
	logger *slog.Logger
	every  int

	chunks, frames int
	interval       perfInterval
	stepping       Note
	stepped        Note
}

type perfInterval struct {
	began           bool
	since           time.Duration
	made, delivered int
	inModel         time.Duration
}

func (p *perfLog) observe(note *Note) {
	if p.every == 0 {
		return
	}
	if note.Remade > 0 {
		p.interval.inModel += note.Took
		if note.Kind != Played {
			return
		}
	}
	switch note.Kind {
	case Stepping:
		p.stepping = *note
		if !p.interval.began {
			p.interval = perfInterval{began: true, since: note.At}
		}
	case Stepped:
		p.stepped = *note
		p.frames += note.Frames
		p.interval.made += note.Frames
		p.interval.inModel += note.Took
	case Played:
		if note.Delivered {
			p.interval.delivered++
		}
	case Finished:
		p.interval.inModel += note.Took
		if p.chunks%p.every == 0 {
			p.log(note)
			p.interval = perfInterval{began: true, since: note.At}
		}
		p.chunks++
	}
}

func (p *perfLog) log(finished *Note) {
	if !p.logger.Enabled(context.Background(), slog.LevelInfo) {
		return
	}
	attributes := []any{
		"chunk", p.chunks, "chunks", p.chunks + 1, "frames", p.frames,
		"generated_fps", perSecond(p.interval.made, p.interval.inModel),
		"delivered_fps", perSecond(p.interval.delivered, finished.At-p.interval.since),
		"wait_ms", protocol.Milliseconds(p.stepped.Waited), "gen_ms", protocol.Milliseconds(p.stepped.Took), "after_ms", protocol.Milliseconds(finished.Took),
		"queue_depth", p.stepped.QueueDepth, "lag_ms", protocol.Milliseconds(p.stepping.Lag),
	}
	if arrivals := p.stepping.Arrivals; len(arrivals) > 0 {
		attributes = append(attributes, "control_latency_ms", protocol.Milliseconds(p.stepped.At-arrivals[0].At))
	}
	attributes = append(attributes, stageGroup(p.stepped.Stages), fieldGroup(p.stepped.Fields))
	p.logger.Info("performance", attributes...)
}

func stageGroup(stages []model.Stage) slog.Attr {
	attributes := make([]slog.Attr, len(stages))
	for i, stage := range stages {
		attributes[i] = slog.Float64(stage.Name+"_ms", protocol.Milliseconds(stage.Took))
	}
	return slog.GroupAttrs("stage", attributes...)
}

func fieldGroup(fields map[string]any) slog.Attr {
	var attributes []slog.Attr
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		attributes = append(attributes, slog.Any(name, fields[name]))
	}
	return slog.GroupAttrs("model", attributes...)
}

func perSecond(count int, over time.Duration) float64 {
	if over <= 0 {
		return 0
	}
	return math.Round(10*float64(count)/over.Seconds()) / 10
}
