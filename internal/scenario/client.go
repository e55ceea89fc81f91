package scenario

import (
	"container/heap"
	"fmt"
	"iter"
	"slices"
	"time"
)

// Client is a player or a spectator, with its own link.
type Client struct {
	Name string `yaml:",key"`
	// Copies makes this a crowd, named NAME-1, NAME-2 and so on. Each copy
	// starts Stagger after the one before.
	Copies  int           `yaml:"copies"`
	Stagger time.Duration `yaml:"stagger"`
	Link    Link          `yaml:"link"`
	Script  []Action      `yaml:"script"`

	// delay shifts a copy's script.
	delay time.Duration
}

// NewClient returns a client on the default link.
func NewClient(name string, script ...Action) Client {
	return Client{Name: name, Link: DefaultLink(), Script: script}
}

// SetDefaults implements strictyaml.Defaulter.
func (c *Client) SetDefaults() { *c = NewClient("") }

// Everyone returns the clients in the file's order, with each crowd spelled out.
func (s *Scenario) Everyone() []Client {
	var everyone []Client
	for _, client := range s.Clients {
		everyone = append(everyone, client.members()...)
	}
	return everyone
}

func (c *Client) members() []Client {
	if c.Copies == 0 {
		return []Client{*c}
	}
	members := make([]Client, c.Copies)
	for i := range members {
		name := fmt.Sprintf("%s-%d", c.Name, i+1)
		members[i] = Client{Name: name, Link: c.Link, Script: c.Script, delay: time.Duration(i) * c.Stagger}
	}
	return members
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
