package pool

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/worldtick/worldtick/internal/base/osthread"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/world"
)

const (
	roleVariable = "WORLDTICK_SIM_CHILD"
	servePattern = "pattern"
	// The pipes follow the three standard files.
	requestsFD, responsesFD = 3, 4
	// parentErrorsFD is the parent's standard error.
	parentErrorsFD = 5
)

func init() {
	if Role() == servePattern {
		go Serve(world.Job{}) // off the main goroutine, which is tied to its thread until main begins
		select {}
	}
}

// Role returns what this process was started as by a pool, or nothing.
func Role() string { return os.Getenv(roleVariable) }

// Serve runs the parent's jobs, and exits when the parent hangs up. Each job
// takes from own what cannot be sent to a process: Model and OnFrame.
func Serve(own world.Job) {
	signal.Ignore(os.Interrupt) // the parent decides what Ctrl-C means
	dumpStacksOnQuit()
	runtime.GOMAXPROCS(1)
	collector := newCollector()
	var busy atomic.Bool
	requests, parent := make(chan request), &responder{encoder: gob.NewEncoder(os.NewFile(responsesFD, "responses"))}
	go func() {
		for decoder := gob.NewDecoder(os.NewFile(requestsFD, "requests")); ; {
			var next request
			if decoder.Decode(&next) != nil {
				if busy.Load() {
					syscall.Exit(0)
				}
				close(requests)
				return
			}
			requests <- next
		}
	}()
	// A worker may be a program that imports this package, and has no use for one processor.
	own.Fleet = &world.Fleet{Echo: os.NewFile(parentErrorsFD, "stderr"), Env: []string{roleVariable + "=", "GOMAXPROCS="}}
	own.Alive = parent.showLife
	for ask := range requests {
		busy.Store(true)
		osthread.Unneeded.Store(own.Model == nil && ask.Worker == nil)
		var latest time.Duration
		own.AtRest = func(now time.Duration) {
			if now >= latest+time.Millisecond { // a loop of ever shorter waits is a hang too
				latest = now
				parent.showLife()
			}
			collector.collectIfDue()
		}
		result, err := ask.run(own)
		if busy.Store(false); err != nil {
			parent.send(response{Err: err.Error(), InSetup: errors.As(err, new(*world.SetupError))})
		} else {
			parent.send(response{Result: result})
		}
		collector.collectIfDue()
	}
	own.Fleet.Close()
	syscall.Exit(0) // os.Exit panics in a test
}

// dumpStacksOnQuit replaces the runtime's own dump, which leaves out a goroutine
// that runs on another thread: often the very one that loops.
func dumpStacksOnQuit() {
	quit := make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGQUIT)
	go func() {
		<-quit
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 2)
		syscall.Exit(2)
	}()
}

// responder writes to the parent, and only while the world is at rest: a
// goroutine that woke on real time would reorder those in the bubble.
type responder struct {
	mu      sync.Mutex
	encoder *gob.Encoder
	// shownAt is the real second of the latest sign of life.
	shownAt atomic.Int64
}

func (r *responder) send(next response) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.encoder.Encode(next) != nil {
		syscall.Exit(1)
	}
}

// showLife says that virtual time or a model has moved, at most once a real second.
func (r *responder) showLife() {
	var now syscall.Timeval // time.Now is virtual here
	if syscall.Gettimeofday(&now) == nil && r.shownAt.Swap(now.Sec) != now.Sec {
		r.send(response{})
	}
}

// parse collects garbage as usual during a long file, and leaves no collection under way.
func (r *request) parse() (*scenario.Scenario, error) {
	if len(r.Scenario) > headroom/100 {
		defer runtime.GC()
		defer debug.SetGCPercent(debug.SetGCPercent(100))
	}
	return scenario.Parse(r.Name, r.Scenario)
}

func (r *request) run(job world.Job) (*outcome.Result, error) {
	s, err := r.parse()
	if err != nil {
		return nil, err
	}
	job.Name, job.Scenario, job.KeepStory, job.Files = r.Name, s, r.KeepStory, r.Files
	job.Worker, job.Checked, job.Quick = r.Worker, r.Checked, r.Quick
	result, err := world.Run(job)
	if err != nil {
		return nil, err
	}
	ownLines := map[int]int{}
	for i, expectation := range s.Expectations() {
		ownLines[expectation.Line] = r.Lines[i]
	}
	for i := range result.Failures {
		result.Failures[i].Line = ownLines[result.Failures[i].Line]
	}
	return result, nil
}

// collector collects garbage only when asked, since a background collection reorders goroutines.
type collector struct {
	heap  []metrics.Sample
	limit uint64
}

const (
	// headroom is how far the heap may grow past twice what is live.
	headroom = 16 << 20
	// backstop is the further growth, between two rests, at which the runtime steps in.
	backstop = 512 << 20
)

func newCollector() *collector {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(headroom + backstop)
	return &collector{[]metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, headroom}
}

func (c *collector) collectIfDue() {
	if c.inUse() > c.limit {
		runtime.GC()
		c.limit = 2*c.inUse() + headroom
		debug.SetMemoryLimit(int64(c.limit + backstop))
	}
}

func (c *collector) inUse() uint64 {
	metrics.Read(c.heap)
	return c.heap[0].Value.Uint64()
}
