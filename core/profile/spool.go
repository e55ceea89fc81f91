package profile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// spooler keeps each segment in one piece although sessions overlap. One
// session at a time writes straight to the profile. The others write to spool
// files beside it, which are appended when that session ends.
type spooler struct {
	file    *os.File
	started bool
	// head is the session that writes straight to file, while hasHead.
	head    int
	hasHead bool
	// running are the other open segments, oldest first.
	running []spool
	// finished holds whole segments that ended before the head did, or is nil.
	finished *os.File
}

type spool struct {
	session int
	file    *os.File
}

func (w *spooler) write(b *batch) error {
	for _, p := range b.pages {
		target, err := w.target(p.session)
		if err != nil {
			return err
		}
		if _, err := target.Write(p.bytes); err != nil {
			return err
		}
		if p.last {
			if err := w.end(p.session); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *spooler) target(session int) (*os.File, error) {
	if !w.started {
		w.started = true
		if info, err := w.file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			if err := w.file.Truncate(0); err != nil {
				return nil, err
			}
		}
	}
	if !w.hasHead {
		w.head, w.hasHead = session, true
	}
	if session == w.head {
		return w.file, nil
	}
	if i := w.find(session); i >= 0 {
		return w.running[i].file, nil
	}
	file, err := w.newSpool(session)
	if err == nil {
		w.running = append(w.running, spool{session, file})
	}
	return file, err
}

func (w *spooler) find(session int) int {
	return slices.IndexFunc(w.running, func(s spool) bool { return s.session == session })
}

// newSpool names the file after the profile, so that it is found after a crash.
func (w *spooler) newSpool(session int) (*os.File, error) {
	folder, name := filepath.Split(w.file.Name())
	pattern := fmt.Sprintf("%s.session-%d-*", name, session)
	if info, err := w.file.Stat(); err == nil && info.Mode().IsRegular() {
		if file, err := os.CreateTemp(filepath.Clean(folder), pattern); err == nil {
			return file, nil
		}
	}
	return os.CreateTemp("", pattern)
}

func (w *spooler) end(session int) error {
	if session != w.head {
		i := w.find(session)
		ended := w.running[i].file
		w.running = slices.Delete(w.running, i, i+1)
		if w.finished == nil {
			w.finished = ended
			return nil
		}
		return move(w.finished, ended)
	}
	w.hasHead = false
	if finished := w.finished; finished != nil {
		w.finished = nil
		if err := move(w.file, finished); err != nil {
			return err
		}
	}
	if len(w.running) == 0 {
		return nil
	}
	next := w.running[0]
	w.running = slices.Delete(w.running, 0, 1)
	w.head, w.hasHead = next.session, true
	return move(w.file, next.file)
}

// move appends a spool file to another file, and removes it if that worked.
func move(to, from *os.File) error {
	_, err := from.Seek(0, io.SeekStart)
	if err == nil {
		_, err = io.Copy(to, from)
	}
	if err := errors.Join(err, from.Close()); err != nil {
		return err
	}
	return os.Remove(from.Name())
}

// close leaves any spool files where they are: there are some only if the
// profile stopped early, and then they hold records that it lacks.
func (w *spooler) close() error {
	err := w.file.Close()
	for _, s := range w.running {
		err = errors.Join(err, s.file.Close())
	}
	if w.finished != nil {
		err = errors.Join(err, w.finished.Close())
	}
	return err
}
