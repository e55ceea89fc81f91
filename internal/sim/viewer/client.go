// Package viewer is a simulated client. It follows a script, and measures only
// what it receives. All of it runs on the loop.
package viewer

import (
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/scenario/ratetrace"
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
	// Trace returns the measured rate that a link names, or nil.
	Trace func(path string) *ratetrace.Trace
	// Sent is told of each input that a client sends to a session, Shown of each
	// frame that it shows, and Remark of what else a timeline should label.
	Sent   func(Sent)
	Remark func(client int, text string)
	Shown  func(Shown)
}

// Sent is one input on its way to a session.
type Sent struct {
	Client, Session int
	// Connection is when the connection that carries it was dialed.
	Connection time.Duration
	Event      input.Event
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
	plan  scenario.Client
	// lane is the script's. Each request or connection takes the next free ones.
	lane, freeLane loop.Lane
	link           *link.Link
	ways           [2]scenario.Link
	stopScripts    []func()

	// connections are those that have not ended: the current one, and abandoned offers.
	connections             []*connection
	current                 *connection
	admitted, gone          bool
	lastSession             int
	resumeToken, placeToken string
	// seq numbers the keydowns, across connections.
	seq uint32
	// spectators are the connections that watch this client's sessions.
	spectators []*connection

	sheet         meter.Sheet
	record        meter.Record
	frames, bytes window
	told          toldLines
}

// Start adds a client to the world, and follows its script up to a time.
func Start(world *World, index int, plan scenario.Client, end time.Duration) *Client {
	lane := loop.Lane(index+1) << 32
	c := &Client{
		World: world, index: index, name: plan.Name, plan: plan, lane: lane, freeLane: lane + 1,
		sheet:  meter.NewSheet(scenario.ClientMetrics),
		record: meter.Record{FrameTime: world.Info.Rate.Duration(1), ChunkTime: world.Info.Rate.Duration(int64(world.Info.Frames)), End: end},
	}
	dice := link.NewDice(world.Seed, uint64(index))
	c.link = link.New(world.Loop, dice.Uint64(), link.Conditions{})
	c.setLink(plan.Link.Ways())
	world.Clients[plan.Name] = c
	c.begin(plan.BeforeAdmission())
	return c
}

func (c *Client) begin(part *scenario.Client) {
	if len(part.Script) > 0 {
		next, stop := iter.Pull(part.Timeline(c.record.End))
		c.stopScripts = append(c.stopScripts, stop)
		c.follow(next)
	}
}

func (c *Client) follow(next func() (scenario.Action, bool)) {
	if action, more := next(); more {
		c.Loop.At(action.At, c.lane, func() {
			if !c.gone {
				c.perform(&action)
				c.follow(next)
			}
		})
	}
}

// admit starts what counts from the client's first admission.
func (c *Client) admit() {
	if c.admitted {
		return
	}
	c.admitted = true
	c.begin(c.plan.AfterAdmission(c.Loop.Now()))
	if c.plan.Stay > 0 && c.Loop.Now()+c.plan.Stay < c.record.End {
		c.Loop.After(c.plan.Stay, c.lane, func() {
			c.tell("has stayed for %v, and leaves", c.plan.Stay)
			if c.want(false); c.current != nil {
				c.current.disconnect()
			}
			c.gone = true
		})
	}
}

// want notes whether the client, and so those who watch it, should be getting video.
func (c *Client) want(video bool) {
	c.record.Wanted.Set(video, c.Loop.Now())
	for _, spectator := range c.spectators {
		if spectator.current == spectator || spectator.current == nil && !video {
			spectator.record.Wanted.Set(video, c.Loop.Now())
		}
	}
}

func (c *Client) setLink(ways [2]scenario.Link) {
	c.ways = ways
	for direction, l := range ways {
		c.link.Set(link.Direction(direction), link.Conditions{
			Delay: l.Delay, Jitter: l.Jitter, Rate: float64(l.Rate), Trace: c.Trace(l.Trace), Queue: l.Queue,
			Loss: l.Loss.Fraction(), Burst: l.Burst, Reorder: l.Reorder.Fraction(), Duplicate: l.Duplicate.Fraction(),
		})
	}
}

func (c *Client) newCaller() stack.Caller {
	caller := stack.Caller{Client: c.index, Name: c.name, Visitor: c.plan.Visitor, Host: c.plan.Host, Link: c.link, Lane: c.freeLane}
	c.freeLane += stack.Lanes
	return caller
}

func (c *Client) count(metric string) { c.sheet.Add(metric, 1, c.Loop.Now()) }

func (c *Client) tell(format string, args ...any) { c.Log.Tell(c.name, format, args...) }

// remark tells of something that a timeline should label too.
func (c *Client) remark(format string, args ...any) {
	c.tell(format, args...)
	c.Remark(c.index, fmt.Sprintf(format, args...))
}

// Record returns what the client pressed and saw.
func (c *Client) Record() *meter.Record { return &c.record }

// Track implements meter.Subject.
func (c *Client) Track(metric scenario.Metric) {
	if metric.Kind != scenario.Derived {
		c.sheet.Track(metric.Name)
	}
}

// Read implements meter.Subject.
func (c *Client) Read() meter.Sheet {
	now := c.Loop.Now()
	if c.current != nil && c.current.open {
		c.current.endWait()
	}
	c.sheet.Set("frames_recent", float64(c.frames.total(now)), 0)
	if c.Fidelity == scenario.Full {
		c.sheet.Set("bitrate", 8*float64(c.bytes.total(now))/recent.Seconds(), 0)
	}
	sheet := maps.Clone(c.sheet)
	maps.Copy(sheet, c.record.Read(meter.Span{End: meter.Never}))
	return sheet
}

// During implements meter.Subject.
func (c *Client) During(metric scenario.Metric, span meter.Span) []meter.Reading {
	if span.End = min(span.End, c.record.End); metric.Kind == scenario.Derived {
		return c.record.Read(span).One(metric.Name)
	}
	return c.sheet.During(metric.Name, metric.Kind, span)
}

// Leave ends the script and the connection, with no word to the server.
func (c *Client) Leave() {
	for _, stop := range c.stopScripts {
		stop()
	}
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
