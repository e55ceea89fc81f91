package rtc

import (
	"log/slog"
	"strings"
	"testing"
)

func TestPionsWarningsAndErrorsAreForDebugging(t *testing.T) {
	for level, want := range map[slog.Level]int{slog.LevelDebug: 4, slog.LevelInfo: 0} {
		var lines logLines
		log := pionLog{logger: slog.New(slog.NewTextHandler(&lines, &slog.HandlerOptions{Level: level}))}.NewLogger("ice")
		log.Warn("5%")
		log.Warnf("%d%%", 5)
		log.Error("5%")
		log.Errorf("%d%%", 5)
		log.Info("5%")
		if got := strings.Count(lines.String(), "level=DEBUG msg=pion scope=ice text=5%\n"); got != want {
			t.Errorf("at %v: %s", level, &lines)
		}
	}
}
