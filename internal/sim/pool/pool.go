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
	idle  chan *Child
	close func()
}

// New returns a pool that runs up to that many jobs at once.
func New(size int) *Pool {
	p := &Pool{idle: make(chan *Child, max(size, 1))}
	for range cap(p.idle) {
		p.idle <- nil
	}
	p.close = sync.OnceFunc(func() {
		for range cap(p.idle) {
			if child := <-p.idle; child != nil {
				child.Close()
			}
		}
		close(p.idle)
	})
	return p
}

// Run is world.Run in a child, for the pattern model. A crash or a hang is a Failure in the result.
func (p *Pool) Run(ctx context.Context, job world.Job) (result *outcome.Result, err error) {
	var child *Child
	var open bool
	select {
	case child, open = <-p.idle:
		if !open {
			return nil, errors.New("the pool is closed")
		}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { p.idle <- child }()
	if child == nil {
		if child, err = Start(servePattern); err != nil {
			return nil, err
		}
	}
	result, err = child.Run(ctx, job)
	if child.Spent() {
		child.Close()
		child = nil
	}
	return result, err
}

// Close waits for the jobs that are running, and ends the children.
func (p *Pool) Close() { p.close() }
