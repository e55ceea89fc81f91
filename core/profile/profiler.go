package profile

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/session"
)

// maxQueuedBytes is how far the disk may fall behind before the profile stops.
const maxQueuedBytes = 32 << 20

var errDiskTooSlow = fmt.Errorf("the disk fell %d MiB behind; put the profile on a faster one", maxQueuedBytes>>20)

// Profiler writes one segment for each session that it observes. The file is
// written from a goroutine of its own, so no session ever waits for the disk.
// A nil Profiler is off: its methods do nothing.
type Profiler struct {
	// Settings are added to each segment's runtime_settings, and Log is told
	// when the profile stops early (nil means slog.Default). Set them before
	// the first session.
	Settings map[string]any
	Log      *slog.Logger

	path string
	// wake holds a token while queued has news, and done is closed when the file is.
	wake, done chan struct{}

	mu       sync.Mutex
	segments map[int]*segment
	// epoch is the first session's origin. Times are its Unix time plus monotonic time since.
	epoch  time.Time
	queued batch
	closed bool
	// stopped is why nothing more is written, and fault the first error in any one segment.
	stopped, fault error
}

// Open checks that a profile can be written at path, and that path is none of
// the run's other files, even by a link; empty names among those are skipped.
// An existing file keeps its contents until the first session begins.
func Open(path string, otherFiles ...string) (*Profiler, error) {
	file, err := openChecked(path, otherFiles)
	if err != nil {
		return nil, err
	}
	p := &Profiler{path: path, wake: make(chan struct{}, 1), done: make(chan struct{}), segments: map[int]*segment{}}
	go p.drain(&spooler{file: file})
	return p, nil
}

// Observe is a session.Observer.
func (p *Profiler) Observe(note *session.Note) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.stopped != nil {
		return
	}
	var err error
	switch s := p.segments[note.Session]; {
	case s == nil && note.Kind == session.Placed:
		err = p.begin(note).start(note, p.Settings)
	case s == nil:
	case note.Kind == session.Closed:
		p.end(note.Session, s.origin+note.At)
	default:
		err = s.observe(note)
	}
	if err != nil {
		p.logger().Error("the session's profile ends early", "session", note.Session, "error", err)
		p.fault = cmp.Or(p.fault, fmt.Errorf("session %d: %w", note.Session, err))
		p.end(note.Session, 0)
	}
}

// Close ends the segments that are still open, waits for the file to be
// written, and returns what made the profile incomplete, if anything did.
// It may be called more than once.
func (p *Profiler) Close() error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	for _, id := range slices.Sorted(maps.Keys(p.segments)) {
		p.end(id, 0)
	}
	p.closed = true
	p.signal()
	p.mu.Unlock()

	<-p.done
	if err := errors.Join(p.stopped, p.fault); err != nil {
		return fmt.Errorf("profile %s is incomplete: %w", p.path, err)
	}
	return nil
}

func (p *Profiler) begin(note *session.Note) *segment {
	if p.epoch.IsZero() {
		p.epoch = note.Origin
	}
	s := &segment{
		recorder: NewRecorder(sessionQueue{p, note.Session}),
		origin:   time.Duration(p.epoch.UnixNano()) + note.Origin.Sub(p.epoch),
	}
	p.segments[note.Session] = s
	return s
}

// end closes a segment at now, or at its latest record if that is later.
func (p *Profiler) end(id int, now time.Duration) {
	recorder := p.segments[id].recorder
	delete(p.segments, id)
	p.fault = cmp.Or(p.fault, recorder.Close(max(now, recorder.latest)))
	p.enqueue(id, nil, true)
}

// sessionQueue is where one session's Recorder writes, with the lock held.
type sessionQueue struct {
	profiler *Profiler
	id       int
}

func (q sessionQueue) Write(lines []byte) (int, error) {
	q.profiler.enqueue(q.id, lines, false)
	return len(lines), nil
}

func (p *Profiler) enqueue(id int, lines []byte, last bool) {
	if p.queued.size+len(lines) > maxQueuedBytes {
		p.stop(errDiskTooSlow)
	}
	if p.stopped == nil {
		p.queued.add(id, lines, last)
		p.signal()
	}
}

func (p *Profiler) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *Profiler) stop(cause error) {
	if cause != nil && p.stopped == nil {
		p.stopped = cause
		p.logger().Error("the profile has stopped; sessions go on", "path", p.path, "error", cause)
	}
}

func (p *Profiler) logger() *slog.Logger { return cmp.Or(p.Log, slog.Default()) }

// drain writes what is queued until Close.
func (p *Profiler) drain(w *spooler) {
	defer close(p.done)
	var taken batch
	var err error
	for closed := false; !closed; {
		<-p.wake
		p.mu.Lock()
		taken, p.queued, closed = p.queued, taken, p.closed
		p.mu.Unlock()

		if err == nil {
			err = w.write(&taken)
		}
		taken.clear()
		if closed {
			err = cmp.Or(err, w.close())
		}
		p.mu.Lock()
		p.stop(err)
		p.mu.Unlock()
	}
}
