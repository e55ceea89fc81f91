package sim

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/pool"
	"github.com/worldtick/worldtick/internal/sim/world"
)

// calls counts each running test's calls of Test and Fuzz.
var calls = struct {
	sync.Mutex
	byTest map[*testing.T]int
}{byTest: map[*testing.T]int{}}

// runner runs the jobs of one call. A function cannot be sent to another
// process, so a child finds the model by running the same test up to the same call.
type runner struct{ children *pool.Pool }

// newRunner does not return in the child that was started for this call.
func newRunner(t *testing.T, own world.Job) runner {
	calls.Lock()
	calls.byTest[t]++
	call := fmt.Sprintf("call %d of %q", calls.byTest[t], t.Name())
	calls.Unlock()
	t.Cleanup(func() {
		calls.Lock()
		defer calls.Unlock()
		delete(calls.byTest, t)
	})
	if pool.Role() == call {
		pool.Serve(own)
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return runner{pool.NewFor(1, call, "-test.run="+strings.Join(levels, "/"))}
}

func (r runner) run(ctx context.Context, job world.Job) (*outcome.Result, error) {
	if pool.Role() != "" {
		job.Files = world.Files{} // the parent has written them
	} else if job.Scenario.Fidelity == scenario.Full {
		return r.children.Run(ctx, job)
	}
	return world.Run(job)
}

func (r runner) close() { r.children.Close() }
