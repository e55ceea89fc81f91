package remote

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
)

const maxTailLines = 30

// tail is the log of a worker. It keeps the last lines that the process printed.
type tail struct {
	echo  io.Writer
	mu    sync.Mutex
	lines []string
}

func (t *tail) Enabled(context.Context, slog.Level) bool { return true }
func (t *tail) WithAttrs([]slog.Attr) slog.Handler       { return t }
func (t *tail) WithGroup(string) slog.Handler            { return t }

func (t *tail) Handle(_ context.Context, record slog.Record) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	record.Attrs(func(attr slog.Attr) bool {
		if attr.Key != "output" {
			return true
		}
		line := "| " + attr.Value.String()
		t.lines = append(t.lines[max(len(t.lines)+1-maxTailLines, 0):], line)
		if t.echo != nil {
			fmt.Fprintln(t.echo, line)
		}
		return false
	})
	return nil
}

func (t *tail) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.Join(t.lines, "\n")
	t.lines = nil
	return text
}
