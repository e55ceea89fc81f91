package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/worldtick/worldtick/core/profile"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server"
	"github.com/worldtick/worldtick/internal/server/settings"
	"github.com/worldtick/worldtick/internal/tools/record"
)

// recordingPatience is how long a slow disk may hold up the server's exit.
const recordingPatience = 20 * time.Second

// serveOutputs are the files that a server writes about its sessions.
type serveOutputs struct {
	recorder *record.Recorder
	profiler *profile.Profiler
}

// open leaves the profile to the last, because opening it empties the file.
func (o *serveOutputs) open(chosen *settings.Settings, server *server.Server, log *slog.Logger) (err error) {
	config := &chosen.Server
	if chosen.Record != "" {
		o.recorder, err = record.Open(record.Options{Dir: chosen.Record, Config: config.Session, Link: server.Link, Logger: log})
		if err != nil {
			return err
		}
	}
	if chosen.Profile != "" {
		o.profiler, err = profile.Open(chosen.Profile,
			chosen.Record, chosen.File, config.TokenFile, config.TLSCert, config.TLSKey, config.Media.TURNSecretFile)
		if err != nil {
			return err
		}
		o.profiler.Log = log
	}
	return nil
}

func (o *serveOutputs) observe(note *session.Note) {
	o.recorder.Observe(note)
	o.profiler.Observe(note)
}

func (o *serveOutputs) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordingPatience)
	defer cancel()
	return errors.Join(o.profiler.Close(), o.recorder.Close(ctx))
}
