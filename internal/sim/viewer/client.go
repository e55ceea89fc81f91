// Package viewer is a simulated client. It follows a script, and measures only
// what it receives. All of it runs on the loop.
package viewer

import (
	"iter"
	"maps"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/meter"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/stack"
	"github.com/worldtick/worldtick/internal/sim/trace"
)

// recent is the stretch that bitrate and frames_recent look back over.
const recent = 2 * time.Second

// World is what all clients share.
type World struct {
	Loop     *loop.Loop
	Log      *trace.Log
	Stack    stack.Stack
	Audit    *audit.Auditor
	Info     model.Info
	Seed     uint64
	Fidelity scenario.Fidelity
	// Clients are by name, so that a spectator finds whom it watches.
	Clients map[string]*Client
	Skipped *outcome.Skipped
	// Sent is told of each input that a client sends, and Shown of each frame that it shows.
	Sent  func(client int, event input.Event)
	Shown func(Shown)
}

// Shown is one frame on a client's screen.
type Shown struct {
	Client  int
	Session int
	At      time.Duration
	// Number is the frame's among its session's, or -1 if the session played no such frame.
	Number int64
	Wrong  bool
	// Picture is valid during the call.
	Picture *media.I420
}

// Client is one player or spectator.
type Client struct {
	*World
	index int
	name  string
	// lane is the script's. Each request or connection takes the next free ones.
	lane, freeLane loop.Lane
	link           *link.Link
	conditions     scenario.Link
	stopScript     func()

	// connections are those that have not ended: the current one, and abandoned offers.
	connections []*connection
	current     *connection
	gone        bool
	lastSession int
	resumeToken string
	// seq numbers the keydowns, across connections.
	seq uint32

	sheet         meter.Sheet
	latencies     []meter.Sample
	frames, bytes window
}

// Start adds a client to the world, and follows its script up to a time.
func Start(world *World, index int, plan scenario.Client, end time.Duration) *Client {
	lane := loop.Lane(index+1) << 32
	c := &Client{
		World: world, index: index, name: plan.Name, lane: lane, freeLane: lane + 1,
		conditions: plan.Link, sheet: meter.NewSheet(scenario.ClientMetrics),
	}
	dice := link.NewDice(world.Seed, uint64(index))
	c.link = link.New(world.Loop, dice.Uint64(), conditionsOf(plan.Link))
	world.Clients[plan.Name] = c
	next, stop := iter.Pull(plan.Timeline(end))
	c.stopScript = stop
	c.follow(next)
	return c
}

func (c *Client) follow(next func() (scenario.Action, bool)) {
	if action, more := next(); more {
		c.Loop.At(action.At, c.lane, func() {
			c.perform(&action)
			c.follow(next)
		})
	}
}

func conditionsOf(l scenario.Link) link.Conditions {
	return link.Conditions{
		Delay: l.Delay, Jitter: l.Jitter, Rate: float64(l.Rate), Queue: l.Queue,
		Loss: l.Loss.Fraction(), Reorder: l.Reorder.Fraction(), Duplicate: l.Duplicate.Fraction(),
	}
}

func (c *Client) newCaller() stack.Caller {
	caller := stack.Caller{Client: c.index, Name: c.name, Link: c.link, Lane: c.freeLane}
	c.freeLane += stack.Lanes
	return caller
}

func (c *Client) count(metric string) { c.sheet.Add(metric, 1, c.Loop.Now()) }

func (c *Client) tell(format string, args ...any) { c.Log.Tell(c.name, format, args...) }

// Read returns the client's metrics as they stand. Call it once, at the end.
func (c *Client) Read() meter.Sheet {
	now := c.Loop.Now()
	if c.current != nil && c.current.open {
		c.current.endWait()
		c.sheet.Set("connected", 1, 0)
	}
	c.sheet.Set("frames_recent", float64(c.frames.total(now)), 0)
	if c.Fidelity == scenario.Full {
		c.sheet.Set("bitrate", 8*float64(c.bytes.total(now))/recent.Seconds(), 0)
	}
	c.sheet.Summarize("latency", c.latencies)
	return maps.Clone(c.sheet)
}

// Leave ends the script and the connection, with no word to the server.
func (c *Client) Leave() {
	c.stopScript()
	c.gone = true
	for len(c.connections) > 0 {
		c.connections[0].end(stack.Line.Vanish)
	}
}

// window sums what happened in the recent stretch.
type window struct{ entries []entry }

type entry struct {
	at     time.Duration
	amount int
}

func (w *window) add(now time.Duration, amount int) {
	w.forget(now)
	w.entries = append(w.entries, entry{now, amount})
}

func (w *window) forget(now time.Duration) {
	for len(w.entries) > 0 && w.entries[0].at <= now-recent {
		w.entries = w.entries[1:]
	}
}

func (w *window) total(now time.Duration) (sum int) {
	w.forget(now)
	for _, e := range w.entries {
		sum += e.amount
	}
	return sum
}
