package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
)

// withPlainOutput shows what a worker prints as it printed it, so that a person
// at a terminal can read a traceback. Other records go to log.
func withPlainOutput(log *slog.Logger, out io.Writer) *slog.Logger {
	return slog.New(plainOutput{log.Handler(), out})
}

type plainOutput struct {
	slog.Handler
	out io.Writer
}

func (h plainOutput) Handle(ctx context.Context, record slog.Record) (err error) {
	if record.Message != "model" {
		return h.Handler.Handle(ctx, record)
	}
	record.Attrs(func(line slog.Attr) bool {
		_, err = fmt.Fprintf(h.out, "    | %s\n", line.Value)
		return false
	})
	return err
}
