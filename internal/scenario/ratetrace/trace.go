// Package ratetrace reads a link's measured rate over time, as CSV or in
// Mahimahi's format, and says when the link has carried a number of bits.
package ratetrace

import (
	"bytes"
	"fmt"
	"math"
	"sort"
	"time"

	"github.com/worldtick/worldtick/internal/config/textfile"
)

// The limits of a trace.
const (
	MaxFileBytes = 32 << 20
	maxLength    = 24 * time.Hour
)

// Never is when bits arrive that the link will not carry.
const Never = time.Duration(math.MaxInt64 / 2)

// Trace is a rate that changes in steps. It is safe for concurrent use.
type Trace struct {
	steps []step
	// period is the time after which it starts again, or 0 if the last rate stays.
	period time.Duration
}

// step is a rate in bits a second from an instant on, and the bits carried before it.
type step struct {
	at           time.Duration
	rate, before float64
}

// Read reads a file, and tells the two formats apart by their first line.
func Read(path string) (*Trace, error) {
	text, err := textfile.Read(path, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	parse := parseCSV
	if isMahimahi(text) {
		parse = parseMahimahi
	}
	trace := &Trace{}
	if line, err := parse(text, trace); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	if len(trace.steps) == 0 {
		return nil, fmt.Errorf("%s has no rates; write lines like 0s,4Mbit, or a packet's millisecond on each line as Mahimahi does", path)
	}
	return trace, nil
}

func isComment(line []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) }

// add sets the rate from an instant on, which is not before the latest.
func (t *Trace) add(at time.Duration, rate float64) {
	if last := len(t.steps) - 1; last >= 0 && t.steps[last].at == at {
		t.steps[last].rate = rate
		return
	}
	next := step{at: at, rate: rate}
	if len(t.steps) > 0 {
		next.before = t.steps[len(t.steps)-1].bitsBy(at)
	}
	t.steps = append(t.steps, next)
}

func (s step) bitsBy(at time.Duration) float64 { return s.before + s.rate*(at-s.at).Seconds() }

// Finish returns when the last of some bits has left, if the first can leave at start.
func (t *Trace) Finish(start time.Duration, bits float64) time.Duration {
	var lap time.Duration
	if t.period > 0 {
		lap = start - start%t.period
	}
	from := sort.Search(len(t.steps), func(i int) bool { return t.steps[i].at > start-lap }) - 1
	goal := t.steps[from].bitsBy(start-lap) + bits
	if t.period > 0 {
		eachLap := t.steps[len(t.steps)-1].bitsBy(t.period)
		laps := math.Ceil(goal/eachLap) - 1
		lap, goal = lap+time.Duration(laps)*t.period, goal-laps*eachLap
	}
	last := t.steps[max(sort.Search(len(t.steps), func(i int) bool { return t.steps[i].before >= goal })-1, 0)]
	seconds := (goal - last.before) / last.rate
	if last.rate == 0 || seconds > maxLength.Seconds() {
		return Never
	}
	return max(lap+last.at+time.Duration(seconds*float64(time.Second)), start)
}
