package trace

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"
)

// Header is the first line of every trace, golden files included.
const Header = "worldtick trace, version 1"

// maxStory bounds the events kept in memory. Past it the oldest half goes.
const maxStory = 1 << 20

// Log takes events from any goroutine. Goroutines that wake at one instant run
// in any order, so the events of an instant are sorted by who made them.
type Log struct {
	now func() time.Duration

	mu      sync.Mutex
	instant []Event
	story   []Event
	line    []byte
	hash    hash.Hash
	out     *bufio.Writer
	closed  bool
}

// NewLog returns a Log that also writes every line to file, unless that is nil.
func NewLog(now func() time.Duration, file io.Writer) *Log {
	l := &Log{now: now, hash: sha256.New()}
	var out io.Writer = l.hash
	if file != nil {
		out = io.MultiWriter(l.hash, file)
	}
	l.out = bufio.NewWriter(out)
	_, _ = l.out.WriteString(Header + "\n")
	return l
}

// Tell records a Story event.
func (l *Log) Tell(who, format string, args ...any) {
	l.Add(Story, who, fmt.Sprintf(format, args...))
}

// Detail records a Detail event.
func (l *Log) Detail(who, format string, args ...any) {
	l.Add(Detail, who, fmt.Sprintf(format, args...))
}

// Add records an event at the present time.
func (l *Log) Add(level Level, who, text string) {
	at := l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if len(l.instant) > 0 && l.instant[0].At != at {
		l.flushInstant()
	}
	l.instant = append(l.instant, Event{at, level, who, text})
}

func (l *Log) flushInstant() {
	slices.SortStableFunc(l.instant, func(a, b Event) int { return strings.Compare(a.Who, b.Who) })
	for _, event := range l.instant {
		l.line = append(event.appendTo(l.line[:0], 9), '\n')
		_, _ = l.out.Write(l.line) // Close reports the error, which bufio keeps.
		if event.Level != Story {
			continue
		}
		if len(l.story) == maxStory {
			l.story = slices.Delete(l.story, 0, maxStory/2)
		}
		l.story = append(l.story, event)
	}
	l.instant = l.instant[:0]
}

// Close ends the trace, which ignores later events, and returns its Story events and the SHA-256 of its text.
func (l *Log) Close() (story []Event, sum string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flushInstant()
	l.closed = true
	err = l.out.Flush()
	return l.story, hex.EncodeToString(l.hash.Sum(nil)), err
}

// Around returns a few events from before and after an instant, by those who
// are named, or with no names by anyone.
func Around(story []Event, at time.Duration, names ...string) []Event {
	const before, after = 10, 4
	next, _ := slices.BinarySearchFunc(story, at+1, func(e Event, at time.Duration) int { return cmp.Compare(e.At, at) })
	take := func(events iter.Seq2[int, Event], limit int) (taken []Event) {
		for _, event := range events {
			if len(names) == 0 || slices.Contains(names, event.Who) {
				taken = append(taken, event)
			}
			if len(taken) == limit {
				break
			}
		}
		return taken
	}
	earlier := take(slices.Backward(story[:next]), before)
	slices.Reverse(earlier)
	return append(earlier, take(slices.All(story[next:]), after)...)
}
