// Package record saves a server's sessions as scenarios, with their inputs, step
// times and links. A session only queues text here, so a slow or failing disk
// costs the recording and never the play.
package record

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

// Options say where to record, and what the server was.
type Options struct {
	Dir    string
	Config session.Config
	// Link, if set, describes the network to a session's player, if that is connected.
	Link   func(session int) (rtc.LinkStats, bool)
	Logger *slog.Logger
}

// Recorder writes a file for each rollout of each session. A nil one does nothing.
type Recorder struct {
	options Options
	writer  *writer
	// sessions holds a *tape for each session's number.
	sessions sync.Map
}

// Open creates the folder if need be, and checks that it can be written.
func Open(options Options) (*Recorder, error) {
	err := os.MkdirAll(options.Dir, 0o700)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(options.Dir, ".probe-"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot record into %s; --record needs a folder that can be written: %w", options.Dir, err)
	}
	return open(options, folder(options.Dir)), nil
}

func open(options Options, to disk) *Recorder {
	return &Recorder{options: options, writer: newWriter(to, options.Logger)}
}

// Observe is a session.Observer.
func (r *Recorder) Observe(note *session.Note) {
	if r == nil {
		return
	}
	found, ok := r.sessions.Load(note.Session)
	if !ok {
		found = newTape(r, note)
		r.sessions.Store(note.Session, found)
	}
	found.(*tape).observe(note)
	if note.Kind == session.Closed {
		r.sessions.Delete(note.Session)
	}
}

// Close waits, until ctx ends, for what is queued to reach the disk. Call it once the sessions have closed.
func (r *Recorder) Close(ctx context.Context) error {
	if r == nil {
		return nil
	}
	return r.writer.close(ctx)
}
