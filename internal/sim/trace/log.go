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
	"strconv"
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

	mu sync.Mutex
	// instant has the latest time's events, whose texts lie in texts.
	instant []entry
	texts   []byte
	story   []Event
	line    []byte
	hash    hash.Hash
	out     *bufio.Writer
	closed  bool
}

// entry is an event whose text is not a string yet. Most never need to be.
type entry struct {
	Event
	text []byte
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
	l.add(Story, who, func(text []byte) []byte { return fmt.Appendf(text, format, args...) })
}

// Detail records a Detail event.
func (l *Log) Detail(who, format string, args ...any) {
	l.add(Detail, who, func(text []byte) []byte { return fmt.Appendf(text, format, args...) })
}

// Numbers is a quicker Detail for what happens with every frame. Each # in the text stands for a number.
func (l *Log) Numbers(who, format string, numbers ...int64) {
	l.add(Detail, who, func(text []byte) []byte {
		for _, number := range numbers {
			var words string
			words, format, _ = strings.Cut(format, "#")
			text = strconv.AppendInt(append(text, words...), number, 10)
		}
		return append(text, format...)
	})
}

func (l *Log) add(level Level, who string, appendText func([]byte) []byte) {
	at := l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if len(l.instant) > 0 && l.instant[0].At != at {
		l.flushInstant()
	}
	start := len(l.texts)
	l.texts = appendText(l.texts)
	l.instant = append(l.instant, entry{Event{At: at, Level: level, Who: who}, l.texts[start:]})
}

func (l *Log) flushInstant() {
	slices.SortStableFunc(l.instant, func(a, b entry) int { return strings.Compare(a.Who, b.Who) })
	for _, e := range l.instant {
		l.line = append(append(e.appendTo(l.line[:0], 9), e.text...), '\n')
		_, _ = l.out.Write(l.line) // Close reports the error, which bufio keeps.
		if e.Level != Story {
			continue
		}
		if len(l.story) == maxStory {
			l.story = slices.Delete(l.story, 0, maxStory/2)
		}
		e.Text = string(e.text)
		l.story = append(l.story, e.Event)
	}
	l.instant, l.texts = l.instant[:0], l.texts[:0]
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
