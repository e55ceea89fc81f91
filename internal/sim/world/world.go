package world

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/models/scripted"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/server"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/check"
	"github.com/worldtick/worldtick/internal/sim/inspect"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/quality"
	"github.com/worldtick/worldtick/internal/sim/stack"
	"github.com/worldtick/worldtick/internal/sim/trace"
	"github.com/worldtick/worldtick/internal/sim/viewer"
)

// The world's own actions come last at their instant.
const lastLane = loop.Lane(math.MaxUint64)

// world is one run.
type world struct {
	Job
	result *outcome.Result
	bubble string

	loop    *loop.Loop
	log     *trace.Log
	floors  *quality.Monitor
	audit   *audit.Auditor
	outputs *outputs
	server  stack.Stack

	// replicas are the server's workers, and recorder has what their models did.
	replicas []*scripted.Model
	recorder *check.Recorder
	frames   frameHook

	// stop ends the server, and stopped is closed when it has, with its error in stopErr.
	stop    context.CancelFunc
	stopped chan struct{}
	stopErr error
	started bool

	plans   []scenario.Client
	clients []*viewer.Client
	// idle are the goroutines of a server that has had no client.
	idle  []string
	story []trace.Event
}

func (w *world) run() (err error) {
	w.bubble, w.loop, w.plans = currentBubble(), loop.New(), w.Scenario.Everyone()
	w.loop.Breathe = w.breathe
	if w.outputs, err = openOutputs(&w.Job, w.plans, w.loop); err != nil {
		return &SetupError{err.Error()}
	}
	defer w.outputs.discard()
	w.log = trace.NewLog(w.loop.Now, w.outputs.traceWriter())
	w.audit = audit.New(w.loop, w.log, &w.Scenario.Server)
	w.audit.Expect(w.plans)
	w.floors = quality.New(w.loop, w.audit, w.Scenario)
	if err := w.startServer(); err != nil {
		return &SetupError{err.Error()}
	}
	w.startClients()
	books := w.openBooks()
	w.loop.Run(w.Scenario.Duration, nil)

	w.closeBooks(books)
	w.story, w.result.TraceSHA256, err = w.log.Close()
	w.result.FramesSHA256 = w.recorder.SHA256()
	w.shutDown()
	for _, failure := range w.audit.Failures() {
		w.add(failure)
	}
	w.checkExpectations(books)
	if w.KeepStory {
		w.result.Story = w.story
	}
	// A file that could not be finished must not hide what the run found.
	if err = errors.Join(err, w.outputs.finish(w.result)); err != nil {
		w.result.Failures = append(w.result.Failures, outcome.Failure{Rule: outcome.Output, Message: err.Error()})
	}
	return nil
}

// startServer returns at time 0, when the model is loaded and warm.
func (w *world) startServer() error {
	served, err := w.newModels()
	if err != nil {
		return err
	}
	var lone model.Model
	if len(served) == 1 {
		lone, served = served[0], nil
	}
	newStack := stack.NewCore
	if w.Scenario.Fidelity == scenario.Full {
		newStack = stack.NewFull
	}
	var secrets [32]byte
	binary.LittleEndian.PutUint64(secrets[:], w.Scenario.Seed)
	w.server, err = newStack(stack.Options{
		Scenario: w.Scenario, Loop: w.loop, Audit: w.audit, Packet: w.notePacket, EncodeTime: w.Scenario.Server.EncodeTime,
		Options: session.Options{
			Config: w.Scenario.Server.Config, Model: lone, Models: served, Clock: lateClock{clock.New(), w.Scenario.Server.TimerLateness},
			Random: rand.NewChaCha8(secrets), Logger: w.audit.Logger(),
			Observers: append([]session.Observer{w.audit.Observe, w.floors.Observe, w.observeFrames}, w.outputs.observers()...),
		},
	})
	if err != nil {
		return err
	}
	w.server = w.floors.Watch(w.server)
	ctx, stop := context.WithCancel(context.Background())
	w.stop = func() {
		w.audit.Stop()
		stop()
	}
	w.stopped = make(chan struct{})
	go func() {
		defer close(w.stopped)
		w.stopErr = w.server.Run(ctx)
	}()
	err = w.server.WaitReady(context.Background())
	synctest.Wait()
	if err != nil || w.hasStopped() {
		<-w.stopped
		w.server.Close()
		return fmt.Errorf("the server did not start: %w", cmp.Or(w.stopErr, err))
	}
	w.loop.Rewind()
	w.started = true
	w.idle = goroutinesIn(w.bubble)
	return nil
}

// lateClock makes timers fire late. A session arms its timer with Until.
type lateClock struct {
	clock.Clock
	lateness time.Duration
}

func (c lateClock) Until(t time.Time) time.Duration { return max(c.Clock.Until(t), 0) + c.lateness }

// Sleep adds a little noise that depends on the instant. Messages leave in step with
// the frames, and would otherwise meet the SCTP timer that an earlier one started.
func (c lateClock) Sleep(d time.Duration) {
	dice := link.NewDice(uint64(c.Now().UnixNano()), 0)
	c.Clock.Sleep(d + dice.Duration(100*time.Microsecond))
}

func (w *world) startClients() {
	shared := &viewer.World{
		Loop: w.loop, Log: w.log, Stack: w.server, Audit: w.audit, Info: w.audit.Info(), Seed: w.Scenario.Seed,
		Fidelity: w.Scenario.Fidelity, Clients: map[string]*viewer.Client{}, Skipped: &w.result.Skipped,
		Trace: w.Scenario.RateTrace, Remark: w.outputs.timeline.remark, Sent: w.outputs.timeline.sent, Shown: w.shown,
	}
	w.outputs.begin(&shared.Info)
	for index, plan := range w.plans {
		w.clients = append(w.clients, viewer.Start(shared, index, plan, w.Scenario.Duration))
	}
	for _, action := range w.Scenario.Server.Script {
		switch action.Do {
		case scenario.Crash:
			w.loop.At(action.At, lastLane, func() { w.crash(action) })
		case scenario.Doctor:
			w.loop.At(action.At, lastLane, func() {
				w.server.Doctor(action.Network, func(finding inspect.Finding) { w.log.Tell(scenario.ServerName, "doctor: %v", finding) })
			})
		case scenario.ReloadModel:
			w.loop.At(action.At, lastLane, w.reload)
		default:
			w.loop.At(action.At, lastLane, w.drain)
		}
	}
	w.loop.After(time.Second, lastLane, w.sweep)
}

func (w *world) sweep() {
	w.audit.Sweep(w.server.Status())
	w.floors.Sweep()
	w.breathe()
	if !w.hasStopped() {
		w.loop.After(time.Second, lastLane, w.sweep)
	}
}

func (w *world) breathe() {
	if w.AtRest != nil {
		w.AtRest(w.loop.Now())
	}
}

// drain does what the real server does on SIGTERM.
func (w *world) drain() {
	w.log.Tell(scenario.ServerName, "is told to shut down")
	w.audit.Drain(w.server.Drain)
	w.loop.After(server.DefaultConfig().DrainTimeout, lastLane, w.stop)
}

func (w *world) notePacket(packet network.Packet) {
	name := w.plans[packet.Client].Name
	if packet.Dropped != "" {
		w.log.Detail(name, "link %s: %s of %d bytes, %s", packet.Direction, packet.Class, packet.Bytes, packet.Dropped)
	} else {
		w.log.Detail(name, "link %s: %s of %d bytes, takes %v", packet.Direction, packet.Class, packet.Bytes, packet.Arrives-packet.Sent)
	}
	w.outputs.timeline.packet(packet)
	w.floors.Packet(packet)
}

func (w *world) hasStopped() bool {
	select {
	case <-w.stopped:
		return true
	default:
		return false
	}
}

// windDown is long enough for pion to give up on a peer that has vanished.
const windDown = time.Minute

// shutDown stops the server under its players. One that has none must first
// come back to the goroutines that it started with.
func (w *world) shutDown() {
	w.audit.Sweep(w.server.Status())
	for _, client := range w.clients {
		client.Leave()
	}
	if status := w.server.Status(); status.Active == 0 {
		w.loop.Run(w.loop.Now()+windDown, nil)
		extra := newGoroutines(w.idle, goroutinesIn(w.bubble))
		// The first offer opens the media port, which stays open.
		extra = slices.DeleteFunc(extra, func(stack string) bool { return strings.Contains(stack, "UDPMuxDefault).connWorker") })
		if len(extra) > 0 && w.server.Status().Active == 0 {
			w.audit.Broke(audit.NoLeak, "goroutines were left after the last session had ended:\n%s", describeGoroutines(extra))
		}
	}
	w.stop()
	config := &w.Scenario.Server.Config
	w.loop.Run(w.loop.Now()+2*(config.StepTimeout+config.StartTimeout)+windDown, w.hasStopped)
	if !w.hasStopped() {
		w.audit.Broke(audit.NoLeak, "the server did not stop:\n%s", describeGoroutines(goroutinesIn(w.bubble)))
	} else if w.stopErr != nil {
		w.audit.Broke(audit.OneClose, "the server stopped with an error: %v", w.stopErr)
	}
	w.loop.Run(w.loop.Now()+windDown, nil)
	w.server.Close()
	w.audit.Finish()
}
