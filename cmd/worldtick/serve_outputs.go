package main

import (
	"log/slog"

	"github.com/worldtick/worldtick/core/profile"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/serving"
	"github.com/worldtick/worldtick/internal/serving/settings"
)

// serveOutputs are the files that a server writes about its sessions.
type serveOutputs struct {
	profiler *profile.Profiler
}

func (o *serveOutputs) open(chosen *settings.Settings, _ *serving.Server, log *slog.Logger) (err error) {
	config := &chosen.Server
	if chosen.Profile != "" {
		o.profiler, err = profile.Open(chosen.Profile, chosen.Record, chosen.File, config.TokenFile, config.TLSCert, config.TLSKey)
		if err != nil {
			return err
		}
		o.profiler.Settings, o.profiler.Log = map[string]any{"input_policy": config.Session.InputPolicy}, log
	}
	return nil
}

func (o *serveOutputs) observe(note *session.Note) {
	o.profiler.Observe(note)
}

func (o *serveOutputs) close() error {
	return o.profiler.Close()
}
