// Package pool runs scenarios in child processes. A child has one processor and
// collects garbage only at rest, which exact traces in full fidelity need, and
// its crash is one run's failure. Any program that imports this package can be
// a child: it is started again with a variable set.
package pool

import (
	"context"
	"errors"
	"sync"

	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/world"
)

// Pool is a number of children, started as they are needed. It is safe for concurrent use.
type Pool struct {
	// idle has one entry for each child that is not running a job: nil if it has yet to start.
	idle  chan *child
	role  string
	args  []string
	close func()
}

// New returns a pool that runs up to that many jobs at once, on the pattern model or a job's Worker.
func New(size int) *Pool { return NewFor(size, servePattern) }

// NewFor returns a pool whose children are this program with these arguments.
// Each finds role in Role, and must call Serve.
func NewFor(size int, role string, args ...string) *Pool {
	p := &Pool{idle: make(chan *child, max(size, 1)), role: role, args: args}
	for range cap(p.idle) {
		p.idle <- nil
	}
	p.close = sync.OnceFunc(func() {
		for range cap(p.idle) {
			if c := <-p.idle; c != nil {
				c.dismiss()
			}
		}
		close(p.idle)
	})
	return p
}

// Run is world.Run in a child, with the child's model. A crash or a hang is a Failure in the result.
func (p *Pool) Run(ctx context.Context, job world.Job) (result *outcome.Result, err error) {
	var c *child
	var open bool
	select {
	case c, open = <-p.idle:
		if !open {
			return nil, errors.New("the pool is closed")
		}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { p.idle <- c }()
	if c == nil {
		if c, err = start(p.role, p.args...); err != nil {
			return nil, err
		}
	}
	result, err = c.run(ctx, job)
	if c.spent {
		c.close()
		c = nil
	}
	return result, err
}

// Close waits for the jobs that are running, and ends the children.
func (p *Pool) Close() { p.close() }
