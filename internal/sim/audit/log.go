package audit

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/session"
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
		}
	})
	return nil
}

func figuresOf(record *slog.Record) map[string]float64 {
	figures := map[string]float64{}
	record.Attrs(func(attribute slog.Attr) bool {
		switch attribute.Value.Kind() {
		case slog.KindInt64:
			figures[attribute.Key] = float64(attribute.Value.Int64())
		case slog.KindFloat64:
			figures[attribute.Key] = attribute.Value.Float64()
		}
		return true
	})
	return figures
}

// logLedger follows what a session owes the operator's log, apart from its performance.
type logLedger struct {
	// failures have been logged and not yet reported to the player.
	failures int
	// frames and took are of the latest step. behind counts those in a row that took longer than they play.
	frames, behind int
	took           time.Duration
}

func (b *book) checkLog(note *session.Note) {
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
	if w.slowWarnings != w.slowWarningsOwed {
		w.auditor.Broke(Figures, "the log warns %d times that the model is too slow, and its steps call for %d", w.slowWarnings, w.slowWarningsOwed)
	}
}
