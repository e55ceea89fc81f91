package scenario

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// Link is the network between a client and the server. Its fields hold each
// way, unless Up or Down has a value of its own.
type Link struct {
	Delay time.Duration `yaml:"delay"`
	// Jitter is the most that is added to a packet's delay, uniformly.
	Jitter time.Duration `yaml:"jitter"`
	Loss   Percent       `yaml:"loss"`
	// Burst, if set, gathers the loss into outages of that mean length.
	Burst time.Duration `yaml:"burst"`
	Rate  Bitrate       `yaml:"rate"`
	// Trace is the path of a measured rate over time, which stands in for Rate.
	Trace string `yaml:"trace"`
	// Reorder is the share of packets that later ones overtake.
	Reorder Percent `yaml:"reorder"`
	// Duplicate is the share of packets that arrive twice.
	Duplicate Percent `yaml:"duplicate"`
	// Queue is the longest that a packet waits for its turn at Rate. One that
	// would wait longer is dropped.
	Queue time.Duration `yaml:"queue"`
	// Up is from the client to the server.
	Up   OneWay `yaml:"up"`
	Down OneWay `yaml:"down"`
}

// DefaultLink returns a clean link of 20 ms each way.
func DefaultLink() Link {
	return Link{Delay: 20 * time.Millisecond, Rate: 100_000_000, Queue: 300 * time.Millisecond}
}

// OneWay holds the fields of a Link that differ in one direction.
type OneWay struct {
	Delay     *time.Duration `yaml:"delay"`
	Jitter    *time.Duration `yaml:"jitter"`
	Loss      *Percent       `yaml:"loss"`
	Burst     *time.Duration `yaml:"burst"`
	Rate      *Bitrate       `yaml:"rate"`
	Trace     *string        `yaml:"trace"`
	Reorder   *Percent       `yaml:"reorder"`
	Duplicate *Percent       `yaml:"duplicate"`
	Queue     *time.Duration `yaml:"queue"`
}

// LinkChange holds the fields of a Link that a script line names.
type LinkChange struct {
	OneWay `yaml:",inline"`
	Up     *OneWay `yaml:"up"`
	Down   *OneWay `yaml:"down"`
}

func linkChangeKeys() []string {
	keys := strictyaml.Keys(LinkChange{})
	for i := range keys {
		keys[i], _, _ = strings.Cut(keys[i], ".")
	}
	return slices.Compact(keys)
}

// Ways returns the link up and the link down, each with no Up or Down.
func (l Link) Ways() [2]Link { return [2]Link{l.With(l.Up), l.With(l.Down)} }

// With returns one way of a link after a change. A new rate ends a trace.
func (l Link) With(change OneWay) Link {
	if change.Rate != nil {
		l.Trace = ""
	}
	return Link{
		Delay:     *cmp.Or(change.Delay, &l.Delay),
		Jitter:    *cmp.Or(change.Jitter, &l.Jitter),
		Loss:      *cmp.Or(change.Loss, &l.Loss),
		Burst:     *cmp.Or(change.Burst, &l.Burst),
		Rate:      *cmp.Or(change.Rate, &l.Rate),
		Trace:     *cmp.Or(change.Trace, &l.Trace),
		Reorder:   *cmp.Or(change.Reorder, &l.Reorder),
		Duplicate: *cmp.Or(change.Duplicate, &l.Duplicate),
		Queue:     *cmp.Or(change.Queue, &l.Queue),
	}
}

// Apply returns the ways up and down after the change.
func (c *LinkChange) Apply(ways [2]Link) [2]Link {
	for i, own := range []*OneWay{c.Up, c.Down} {
		ways[i] = ways[i].With(c.OneWay).With(*cmp.Or(own, &OneWay{}))
	}
	return ways
}

// Change returns the change that makes any link into this one.
func (l Link) Change() LinkChange {
	change := LinkChange{OneWay: OneWay{
		Delay: &l.Delay, Jitter: &l.Jitter, Loss: &l.Loss, Rate: &l.Rate, Reorder: &l.Reorder, Duplicate: &l.Duplicate, Queue: &l.Queue,
	}}
	if l.Burst != 0 {
		change.Burst = &l.Burst
	}
	if l.Trace != "" {
		change.Trace = &l.Trace
	}
	if l.Up != (OneWay{}) {
		change.Up = &l.Up
	}
	if l.Down != (OneWay{}) {
		change.Down = &l.Down
	}
	return change
}

// eachWay visits both ways of a client's link, at the start and after each
// change in the script's order. path leads to the keys that made it so.
func (c *Client) eachWay(visit func(path string, way Link)) {
	ways := c.Link.Ways()
	visitBoth := func(path string) {
		visit(path, ways[0])
		visit(path, ways[1])
	}
	visitBoth("clients." + c.Name + ".link")
	for line := range c.Script {
		if action := &c.Script[line]; action.Do == ChangeLink {
			ways = action.Apply(ways)
			visitBoth(c.linePath(line))
		}
	}
}
