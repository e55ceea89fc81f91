package scenario

import (
	"cmp"
	"time"
)

// Link is the network between a client and the server, the same each way.
type Link struct {
	Delay time.Duration `yaml:"delay"`
	// Jitter is the most that is added to a packet's delay, uniformly.
	Jitter time.Duration `yaml:"jitter"`
	Loss   Percent       `yaml:"loss"`
	Rate   Bitrate       `yaml:"rate"`
	// Reorder is the share of packets that later ones overtake.
	Reorder Percent `yaml:"reorder"`
	// Duplicate is the share of packets that arrive twice.
	Duplicate Percent `yaml:"duplicate"`
	// Queue is the longest that a packet waits for its turn at Rate. One that
	// would wait longer is dropped.
	Queue time.Duration `yaml:"queue"`
}

// DefaultLink returns a clean link of 20 ms each way.
func DefaultLink() Link {
	return Link{Delay: 20 * time.Millisecond, Rate: 100_000_000, Queue: 300 * time.Millisecond}
}

// LinkChange holds the fields of a Link that a script line names.
type LinkChange struct {
	Delay     *time.Duration `yaml:"delay"`
	Jitter    *time.Duration `yaml:"jitter"`
	Loss      *Percent       `yaml:"loss"`
	Rate      *Bitrate       `yaml:"rate"`
	Reorder   *Percent       `yaml:"reorder"`
	Duplicate *Percent       `yaml:"duplicate"`
	Queue     *time.Duration `yaml:"queue"`
}

// With returns the link after a change.
func (l Link) With(change LinkChange) Link {
	return Link{
		Delay:     *cmp.Or(change.Delay, &l.Delay),
		Jitter:    *cmp.Or(change.Jitter, &l.Jitter),
		Loss:      *cmp.Or(change.Loss, &l.Loss),
		Rate:      *cmp.Or(change.Rate, &l.Rate),
		Reorder:   *cmp.Or(change.Reorder, &l.Reorder),
		Duplicate: *cmp.Or(change.Duplicate, &l.Duplicate),
		Queue:     *cmp.Or(change.Queue, &l.Queue),
	}
}

// Change returns the change that makes any link into this one.
func (l Link) Change() LinkChange {
	return LinkChange{&l.Delay, &l.Jitter, &l.Loss, &l.Rate, &l.Reorder, &l.Duplicate, &l.Queue}
}
