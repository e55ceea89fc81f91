package audit

import (
	"log/slog"
	"maps"
	"math"
	"time"

	"github.com/worldtick/worldtick/core/session"
)

// perfLedger works out a session's performance lines.
type perfLedger struct {
	// line is the one that has been logged for the chunk that is finishing.
	line, want     map[string]float64
	chunks, frames int
	firstInput     time.Duration
	// The rest count from the previous line, or from the first step.
	since, inModel  time.Duration
	made, delivered int
}

func (b *book) checkPerfLog(note *session.Note) {
	p, every := &b.perf, b.config.PerfLogEvery
	due := every > 0 && p.chunks%every == 0 && note.Remade == 0
	ms := func(d time.Duration) float64 { return 1000 * d.Seconds() }
	switch note.Kind {
	case session.Played:
		if note.Delivered {
			p.delivered++
		}
	case session.Stepping:
		if p.want == nil {
			p.since, p.want = note.At, map[string]float64{}
		}
		if due {
			p.want, p.firstInput = map[string]float64{"lag_ms": ms(note.Lag)}, math.MinInt64
		}
		if due && len(note.Arrivals) > 0 {
			p.firstInput = note.Arrivals[0].At
		}
	case session.StepFailed:
		if note.Remade > 0 {
			p.inModel += note.Took
		}
	case session.Stepped:
		if p.inModel += note.Took; note.Remade == 0 {
			p.frames, p.made = p.frames+note.Frames, p.made+note.Frames
		}
		if due {
			p.want["wait_ms"], p.want["gen_ms"], p.want["queue_depth"] = ms(note.Waited), ms(note.Took), float64(note.QueueDepth)
			for _, stage := range note.Stages {
				p.want["stage."+stage.Name+"_ms"] = ms(stage.Took)
			}
			for name, value := range note.Fields {
				addFigure(p.want, "model."+name, slog.AnyValue(value))
			}
		}
		if due && p.firstInput != math.MinInt64 {
			p.want["control_latency_ms"] = ms(note.At - p.firstInput)
		}
	case session.Finished:
		if p.inModel += note.Took; due {
			b.checkPerfLine(note)
		} else if p.line != nil {
			b.broke(Figures, "logged its performance at chunk %d, and perf_log_every is %d", p.chunks, every)
		}
		if note.Remade == 0 {
			p.chunks++
		}
	}
}

func (b *book) checkPerfLine(note *session.Note) {
	p := &b.perf
	perSecond := func(count int, over time.Duration) float64 {
		if over == 0 {
			return 0
		}
		return float64(count) / over.Seconds()
	}
	maps.Copy(p.want, map[string]float64{
		"chunk": float64(p.chunks), "chunks": float64(p.chunks + 1), "frames": float64(p.frames), "after_ms": 1000 * note.Took.Seconds(),
		"generated_fps": perSecond(p.made, p.inModel), "delivered_fps": perSecond(p.delivered, note.At-p.since),
	})
	if !maps.EqualFunc(p.line, p.want, func(got, want float64) bool { return math.Abs(got-want) <= 0.051 }) {
		b.broke(Figures, "logged the performance %v, and its steps give %v", p.line, p.want)
	}
	p.line, p.since, p.inModel, p.made, p.delivered = nil, note.At, 0, 0, 0
}
