package rtc

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/pion/logging"
)

// pionLog sends pion's warnings and errors to the debug level: it raises them
// for ordinary things, such as a closed tab, and for packets from strangers.
type pionLog struct {
	logger *slog.Logger
	scope  string
}

func (l pionLog) NewLogger(scope string) logging.LeveledLogger { return pionLog{l.logger, scope} }

func (l pionLog) Warnf(format string, args ...any) {
	if l.logger.Enabled(context.Background(), slog.LevelDebug) {
		l.logger.Debug("pion", "scope", l.scope, "text", fmt.Sprintf(format, args...))
	}
}

func (l pionLog) Warn(text string)                  { l.Warnf("%s", text) }
func (l pionLog) Error(text string)                 { l.Warnf("%s", text) }
func (l pionLog) Errorf(format string, args ...any) { l.Warnf(format, args...) }
func (pionLog) Trace(string)                        {}
func (pionLog) Tracef(string, ...any)               {}
func (pionLog) Debug(string)                        {}
func (pionLog) Debugf(string, ...any)               {}
func (pionLog) Info(string)                         {}
func (pionLog) Infof(string, ...any)                {}
