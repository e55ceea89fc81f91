package record

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/worldtick/worldtick/internal/base/mailbox"
)

// maxQueued bounds the bytes that wait for the disk. Each job has some, so it bounds the jobs too.
const maxQueued = 64 << 20

// disk changes a file wholly or not at all.
type disk interface {
	replace(name string, data []byte) error
	append(name string, data []byte) error
}

type folder string

func (f folder) replace(name string, data []byte) error {
	partial := filepath.Join(string(f), "."+name+".partial")
	if err := os.WriteFile(partial, data, 0o600); err != nil {
		_ = os.Remove(partial)
		return err
	}
	return os.Rename(partial, filepath.Join(string(f), name))
}

func (f folder) append(name string, data []byte) error {
	file, err := os.OpenFile(filepath.Join(string(f), name), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	before, err := file.Stat()
	if err == nil {
		if _, err = file.Write(data); err != nil {
			// A full disk may have taken half a line.
			err = errors.Join(err, file.Truncate(before.Size()))
		}
	}
	return errors.Join(err, file.Close())
}

// file is one output. Once a write is lost it takes no more, so it never has a hole.
type file struct {
	name    string
	stopped atomic.Bool
}

type job struct {
	file    *file
	data    []byte
	replace bool
}

// writer does all the disk's work on one goroutine.
type writer struct {
	disk   disk
	log    *slog.Logger
	jobs   *mailbox.Mailbox[job]
	queued atomic.Int64
	done   chan struct{}
}

func newWriter(to disk, log *slog.Logger) *writer {
	w := &writer{disk: to, log: log, jobs: mailbox.New[job](), done: make(chan struct{})}
	go w.run()
	return w
}

func (w *writer) post(j job) {
	if j.file.stopped.Load() {
		return
	}
	if w.queued.Add(int64(len(j.data))) > maxQueued {
		w.queued.Add(-int64(len(j.data)))
		w.stop(j.file, errors.New("the disk is too slow"))
		return
	}
	w.jobs.Post(j)
}

func (w *writer) run() {
	defer close(w.done)
	for j, ok := w.jobs.Wait(); ok; j, ok = w.jobs.Wait() {
		write := w.disk.append
		if j.replace {
			write = w.disk.replace
		}
		if !j.file.stopped.Load() {
			if err := write(j.file.name, j.data); err != nil {
				w.stop(j.file, err)
			}
		}
		w.queued.Add(-int64(len(j.data)))
	}
}

func (w *writer) stop(f *file, cause error) {
	if !f.stopped.Swap(true) {
		w.log.Warn("a recording ends early; play goes on", "file", f.name, "error", cause)
	}
}

func (w *writer) close(ctx context.Context) error {
	w.jobs.Close()
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
		return errors.New("the disk did not take the last of the recordings in time; what it has is valid")
	}
}
