package audit

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/models/scripted"
)

// slowSteps in a row behind real time earn a warning, once for each load of a model.
const slowSteps = 3

// Logger returns a logger for the server, whose lines are held to what the sessions did.
func (a *Auditor) Logger() *slog.Logger { return slog.New(logReader{auditor: a}) }

type logReader struct {
	auditor *Auditor
	session int
}

func (r logReader) Enabled(_ context.Context, level slog.Level) bool {
	return r.session != 0 && level >= slog.LevelInfo
}

func (r logReader) WithGroup(string) slog.Handler { return r }

func (r logReader) WithAttrs(attributes []slog.Attr) slog.Handler {
	for _, attribute := range attributes {
		if attribute.Key == "session" && attribute.Value.Kind() == slog.KindInt64 {
			r.session = int(attribute.Value.Int64())
		}
	}
	return r
}

func (r logReader) Handle(_ context.Context, record slog.Record) error {
	if a := r.auditor; strings.Contains(record.Message, "frames with NaN") { // which may outlast its session
		a.locked(func() { a.books[r.session].give(&a.books[r.session].worker.nanWarning, record.Message) })
	}
	r.auditor.withBook(r.session, func(b *book) {
		switch {
		case record.Message == "performance":
			b.perf.line = figuresOf(&record)
		case record.Message == "the model failed":
			b.logged.failures++
			if !b.modelFailed() {
				b.broke(Figures, "logged a failure of the model, whose calls went well")
			}
		case strings.HasPrefix(record.Message, "the model is too slow"):
			b.worker.slowWarnings++
		case strings.HasPrefix(record.Message, "a field of the model is left out"):
			b.give(&b.logged.fieldWarning, record.Message)
		}
	})
	return nil
}

func figuresOf(record *slog.Record) map[string]float64 {
	figures := map[string]float64{}
	record.Attrs(func(attribute slog.Attr) bool {
		addFigure(figures, attribute.Key, attribute.Value)
		return true
	})
	return figures
}

func addFigure(figures map[string]float64, name string, value slog.Value) {
	switch value.Kind() {
	case slog.KindInt64:
		figures[name] = float64(value.Int64())
	case slog.KindFloat64:
		figures[name] = value.Float64()
	case slog.KindGroup:
		for _, member := range value.Group() {
			addFigure(figures, name+"."+member.Key, member.Value)
		}
	}
}

// warning is a line that the log must have once, if the pattern model has given cause.
type warning struct{ caused, owed, given bool }

func (b *book) give(w *warning, line string) {
	if w.given || !w.caused && b.worker.isPattern() {
		b.broke(Figures, "warned again, or with no cause, that %s", line)
	}
	w.given = true
}

// noteFlaws takes the script's word for what is in a chunk.
func (r *rollout) noteFlaws(chunk *model.Chunk) {
	const scannedWhole = 2 << 20
	if !r.worker.isPattern() {
		return
	}
	if chunk.Fields[scripted.NaNField] != nil {
		r.worker.nanWarning.caused, r.step.hasNaN = true, r.step.hasNaN || len(chunk.Tensor.Data) <= scannedWhole
	}
	if chunk.Fields[scripted.BadField] != nil {
		r.book.logged.fieldWarning.caused, r.step.hasBadField = true, true
	}
}

// logLedger follows what a session owes the operator's log, apart from its performance.
type logLedger struct {
	// failures have been logged and not yet reported to the player.
	failures int
	// frames and took are of the latest step. behind counts those in a row that took longer than they play.
	frames, behind int
	took           time.Duration
	fieldWarning   warning
}

func (b *book) checkLog(note *session.Note) {
	if r := b.rollouts[b.generation]; r != nil && note.Kind == session.Stepped {
		b.worker.nanWarning.owed = b.worker.nanWarning.owed || r.step.hasNaN
		if r.step.hasBadField && (!b.logged.fieldWarning.given || note.Fields["entropy"] == nil) {
			b.broke(Figures, "left out a good field of step %d, or a bad one with no warning", note.Step)
		}
	}
	switch l := &b.logged; {
	case note.Kind == session.StepFailed:
		if l.failures--; l.failures < 0 {
			b.broke(Figures, "told its player of a failed step, and logged nothing")
		}
	case note.Remade > 0:
	case note.Kind == session.Stepped:
		l.frames, l.took = note.Frames, note.Took
	case note.Kind == session.Finished:
		if l.behind++; l.frames == 0 || l.took+note.Took <= b.info.Rate.Duration(int64(l.frames)) {
			l.behind = 0
		}
		if l.behind == slowSteps {
			b.worker.slowWarningsOwed = 1
		}
	}
}

func (w *worker) checkSlowWarnings() {
	if w.nanWarning.owed && !w.nanWarning.given {
		w.auditor.Broke(Figures, "the log does not warn of the model's frames with NaN")
	}
	if w.slowWarnings != w.slowWarningsOwed {
		w.auditor.Broke(Figures, "the log warns %d times that the model is too slow, and its steps call for %d", w.slowWarnings, w.slowWarningsOwed)
	}
}
