package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
)

// maxWaitingClaims bounds the claims that wait for a write. Beyond it they are
// recorded as never written.
const maxWaitingClaims = 1 << 14

var errNoSegment = errors.New("no profile segment is open; call Start first")

// Input is one thing that a player did.
type Input struct {
	// Type is such as "keyboard" or "mouse".
	Type string
	// At counts from the segment's origin. It is kept to the microsecond.
	At time.Duration
}

// claim is an input that a step has taken.
type claim struct {
	quotedType   string
	timestampUS  int64
	step, remade int
	at           time.Duration
}

// Recorder writes segments, one after another. Every now is a reading of one
// monotonic clock. A call that fails on its arguments records nothing.
// It is not safe for concurrent use.
type Recorder struct {
	out     io.Writer
	encoder encoder

	open, measuring bool
	origin, latest  time.Duration
	generation      int
	waiting         []claim
	undelivered     int

	toStep, toWrite, toDisplay reservoir
}

// NewRecorder returns a Recorder that gives out whole lines, at most one Write for each call.
func NewRecorder(out io.Writer) *Recorder { return &Recorder{out: out} }

// Start opens a segment. origin is the clock at input time 0; nil turns
// measuring off for the segment. settings are copied into its first record.
func (r *Recorder) Start(now time.Duration, origin *time.Duration, settings map[string]any) error {
	if r.open {
		return errors.New("a profile segment is already open; call Close before the next Start")
	}
	if settings == nil {
		settings = map[string]any{}
	}
	err := r.encoder.record("session_started", now, map[string]any{
		"input_timestamp_origin_ns": origin,
		"runtime_settings":          settings,
		"measurement_endpoints": json.RawMessage(
			`{"input_to_ui_step_s":"ui_loop_begin_run","input_to_window_write_s":"client_window_write_return"}`),
	})
	if err != nil {
		return err
	}
	*r = Recorder{out: r.out, encoder: r.encoder, open: true, measuring: origin != nil, latest: now}
	if r.measuring {
		r.origin = *origin
	}
	return r.flush()
}

// Claim notes that a step took these inputs. Their records wait for the next
// write, change of generation or Close.
func (r *Recorder) Claim(now time.Duration, generation, step int, inputs []Input) error {
	return r.claim(now, generation, step, 0, inputs)
}

// claim also takes which making of the step this is.
func (r *Recorder) claim(now time.Duration, generation, step, remade int, inputs []Input) error {
	if err := r.check(now); err != nil || !r.measuring {
		return err
	}
	for _, in := range inputs {
		if in.At.Truncate(time.Microsecond) > now-r.origin {
			return fmt.Errorf("a %s input at %v was claimed at %v, before it happened; check the origin of its clock",
				in.Type, in.At, now-r.origin)
		}
	}
	r.latest = now
	if generation != r.generation || len(r.waiting)+len(inputs) > maxWaitingClaims {
		r.abandon()
	}
	r.generation = generation
	for _, in := range inputs {
		c := claim{r.encoder.quote(in.Type), in.At.Microseconds(), step, remade, now}
		r.waiting = append(r.waiting, c)
		r.toStep.add(r.age(c, now))
	}
	return r.flush()
}

// Write notes that a step's first frame was handed to a viewer, which
// finalizes every waiting claim. A write for another generation discards them.
func (r *Recorder) Write(now time.Duration, generation, step int) error {
	return r.write(now, generation, step, math.MaxInt, 0)
}

// write finalizes the claims of steps up to one making of lastStep.
func (r *Recorder) write(now time.Duration, generation, step, lastStep, remade int) error {
	if err := r.check(now); err != nil || !r.measuring {
		return err
	}
	r.latest = now
	if generation != r.generation {
		r.waiting = r.waiting[:0]
		return nil
	}
	count := 0
	for _, c := range r.waiting {
		if c.step > lastStep || c.step == lastStep && c.remade > remade {
			break
		}
		count++
	}
	r.encodeClaims(r.waiting[:count])
	for _, c := range r.waiting[:count] {
		took := r.age(c, now)
		r.toWrite.add(took)
		r.encoder.written(c, generation, step, now, took)
	}
	r.waiting = r.waiting[:copy(r.waiting, r.waiting[count:])]
	return r.flush()
}

// display records an input that the player saw.
func (r *Recorder) display(now time.Duration, j *journey, total, decode time.Duration) error {
	if err := r.check(now); err != nil {
		return err
	}
	r.latest = now
	r.toDisplay.add(total)
	r.encoder.displayed(j, now, total, decode)
	return r.flush()
}

// Close writes the claims that still wait, and one summary for each metric.
// With no segment open it does nothing.
func (r *Recorder) Close(now time.Duration) error {
	if !r.open {
		return nil
	}
	r.open = false
	r.abandon()
	toWrite := r.toWrite.summary("input_to_window_write_s")
	if r.undelivered > 0 {
		toWrite["undelivered_writes"] = r.undelivered
	}
	summaries := []map[string]any{r.toStep.summary("input_to_ui_step_s"), toWrite}
	if r.toDisplay.count > 0 {
		summaries = append(summaries, r.toDisplay.summary("input_to_display_s"))
	}
	for _, summary := range summaries {
		if err := r.encoder.record("profile_summary", now, summary); err != nil {
			return err
		}
	}
	return r.flush()
}

func (r *Recorder) check(now time.Duration) error {
	if !r.open {
		return errNoSegment
	}
	if r.measuring && now < r.latest {
		return fmt.Errorf("the profile's clock went back by %v; it must be monotonic", r.latest-now)
	}
	return nil
}

func (r *Recorder) age(c claim, now time.Duration) time.Duration {
	return now - r.origin - time.Duration(c.timestampUS)*time.Microsecond
}

// abandon records the waiting claims without a write.
func (r *Recorder) abandon() {
	r.encodeClaims(r.waiting)
	r.waiting = r.waiting[:0]
}

func (r *Recorder) encodeClaims(claims []claim) {
	for _, c := range claims {
		r.encoder.claimed(c, r.generation, r.age(c, c.at))
	}
}

func (r *Recorder) flush() error {
	lines := r.encoder.take()
	if len(lines) == 0 {
		return nil
	}
	_, err := r.out.Write(lines)
	return err
}
