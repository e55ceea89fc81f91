package main

import (
	"log/slog"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/host"
)

// callersModel is a model in the Python process that ran this program, where a
// breakpoint must not look like a hang.
func callersModel(command []string, logger *slog.Logger) (model.Model, host.Limits) {
	const patience = 365 * 24 * time.Hour
	limits := host.DefaultLimits()
	limits.Load, limits.Start, limits.Step = patience, patience, patience
	return process.New(process.Options{Command: command, LivenessTimeout: patience, RawFrames: true, Logger: logger}), limits
}
