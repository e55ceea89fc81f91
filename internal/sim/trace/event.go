// Package trace records what happened in a simulated run as lines of text,
// hashes them, and compares them with golden files.
package trace

import (
	"strconv"
	"strings"
	"time"
)

// Level says how fine an event is.
type Level uint8

const (
	// Story events are the session-level ones that golden files and reports show.
	Story Level = iota
	// Detail events are single frames, packets and heartbeats.
	Detail
)

// Event is one line of a trace.
type Event struct {
	At    time.Duration
	Level Level
	// Who is a client's name, a session such as "session 2", "model" or "server".
	Who  string
	Text string
}

const whoWidth = 10

// String returns the event with its time cut to a millisecond, which hides the
// nanosecond offsets that keep actors apart.
func (e Event) String() string { return string(e.appendTo(nil, 3)) }

func (e Event) appendTo(line []byte, decimals int) []byte {
	var scratch [24]byte
	seconds := strconv.AppendInt(scratch[:0], int64(e.At/time.Second), 10)
	line = append(pad(line, 4-len(seconds)), seconds...)
	fraction := strconv.AppendInt(scratch[:0], int64(time.Second+e.At%time.Second), 10)
	line = append(append(line, '.'), fraction[1:1+decimals]...)
	line = append(pad(line, 2), e.Who...)
	line = pad(line, max(1, whoWidth+1-len(e.Who)))
	return append(line, e.Text...)
}

func pad(line []byte, spaces int) []byte {
	for range spaces {
		line = append(line, ' ')
	}
	return line
}

// Quote makes outside text safe and short enough for one line.
func Quote(text string) string {
	const limit = 100
	if len(text) <= limit {
		return strconv.Quote(text)
	}
	return strconv.Quote(strings.ToValidUTF8(text[:limit], "")) + "... (" + strconv.Itoa(len(text)) + " bytes)"
}

// Word returns outside text bare if it is a plain word, and quoted otherwise.
func Word(text string) string {
	if quoted := Quote(text); text == "" || len(quoted) != len(text)+2 || strings.Contains(text, " ") {
		return quoted
	}
	return text
}
