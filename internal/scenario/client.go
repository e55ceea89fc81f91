package scenario

import (
	"container/heap"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// Client is a player or a spectator, with its own link.
type Client struct {
	Name string `yaml:",key"`
	// Copies makes this a crowd, named NAME-1, NAME-2 and so on. Each copy
	// starts Stagger after the one before, or after a random gap of MeanGap on average.
	Copies  int           `yaml:"copies"`
	Stagger time.Duration `yaml:"stagger"`
	MeanGap time.Duration `yaml:"mean_gap"`
	// Stay, if set, is how long after its admission the client leaves for good.
	Stay time.Duration `yaml:"stay"`
	// ScriptFrom is FromAdmission if the lines other than connect and watch count from then.
	ScriptFrom string `yaml:"script_from" choices:"arrival,admission"`
	// Seed, if set, is asked for in each offer.
	Seed      *uint64   `yaml:"seed"`
	Transport Transport `yaml:"transport"`
	// Quirks are how it differs from the page in Chromium.
	Quirks Quirks `yaml:"quirks"`
	// Host is that of the URL by which it opens the page. Empty means the server's own.
	Host string `yaml:"host"`
	// Visitor is who the server takes the client for. Empty means someone of its own.
	Visitor string   `yaml:"visitor"`
	Link    Link     `yaml:"link"`
	Script  []Action `yaml:"script"`

	// Recorded are the bodies of the StepInput lines, in the file's order.
	Recorded []Recorded `yaml:"-"`

	// delay shifts a copy's script.
	delay time.Duration
}

// Transport is what carries a client's video and messages, in full fidelity.
type Transport string

// The transports.
const (
	WebRTC    Transport = "webrtc"
	WebSocket Transport = "websocket"
)

// Choices lists the transports.
func (Transport) Choices() []string { return []string{string(WebRTC), string(WebSocket)} }

// UnmarshalText reads a transport in any letter case.
func (t *Transport) UnmarshalText(text []byte) error {
	name, err := strictyaml.Choose("transport", string(text), t.Choices())
	*t = Transport(name)
	return err
}

// NewClient returns a client on the default link.
func NewClient(name string, script ...Action) Client {
	return Client{Name: name, Transport: WebRTC, Link: DefaultLink(), Script: script}
}

// SetDefaults implements strictyaml.Defaulter.
func (c *Client) SetDefaults() { *c = NewClient("") }

func (c *Client) linePath(line int) string {
	return "clients." + c.Name + ".script." + strconv.Itoa(line)
}

// Timeline yields what the client does before end, in order of time and then of
// the script. Repeats are spelled out, and a Tap becomes KeyDown and KeyUp.
func (c *Client) Timeline(end time.Duration) iter.Seq[Action] {
	return func(yield func(Action) bool) {
		due := c.cursors()
		heap.Init(&due)
		for len(due) > 0 && due[0].at < end {
			next := &due[0]
			action := c.Script[next.line]
			every, times := action.Every, action.Times
			action.At, action.Do, action.Hold, action.Every, action.Times = next.at, next.verb, nil, 0, 0
			if !yield(action) {
				return
			}
			next.at += every
			if next.done++; every == 0 || next.done == times {
				heap.Pop(&due)
			} else {
				heap.Fix(&due, 0)
			}
		}
	}
}

func (c *Client) cursors() cursors {
	var due cursors
	for line := range c.Script {
		action := &c.Script[line]
		first := cursor{at: action.At + c.delay, line: line, verb: action.Do}
		if action.Do == Tap {
			due = append(due, cursor{at: first.at + action.holdTime(), line: line, verb: KeyUp})
			first.verb = KeyDown
		}
		due = append(due, first)
	}
	return due
}

func (a *Action) holdTime() time.Duration {
	if a.Hold == nil {
		return DefaultHold
	}
	return *a.Hold
}

// cursor is the next time that a script line runs.
type cursor struct {
	at   time.Duration
	line int
	verb Verb
	done int
}

type cursors []cursor

func (c cursors) Len() int      { return len(c) }
func (c cursors) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *cursors) Push(x any)   { *c = append(*c, x.(cursor)) }

func (c *cursors) Pop() any {
	*c = slices.Delete(*c, len(*c)-1, len(*c))
	return nil
}

func (c cursors) Less(i, j int) bool {
	switch a, b := c[i], c[j]; {
	case a.at != b.at:
		return a.at < b.at
	case a.line != b.line:
		return a.line < b.line
	case a.done != b.done:
		return a.done < b.done
	default:
		return a.verb == KeyDown
	}
}
