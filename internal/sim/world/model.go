package world

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/models/scripted"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/check"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/remote"
)

// WorkerLost is the rule of a failure in which the worker died or hung.
const WorkerLost = "worker"

// prepareModel does what must be done outside the bubble.
func (w *world) prepareModel() error {
	checks := w.Scenario.Checks
	options := &check.Options{Skip: checks.Skip, Tolerance: *cmp.Or(checks.Tolerance, new(check.DefaultTolerance))}
	if err := options.Validate(); err != nil {
		return fmt.Errorf("checks: %w", err)
	}
	if w.Checked = w.Checked && (w.Worker != nil || w.Model != nil); !w.Checked {
		options = nil
	}
	w.recorder = check.NewRecorder(options, func() time.Duration {
		if w.Worker != nil && w.Alive != nil {
			w.Alive()
		}
		if !w.started {
			return 0
		}
		return min(w.loop.Now(), w.Scenario.Duration)
	})
	if w.Worker == nil {
		return nil
	}
	return w.Fleet.prepare(&w.Job)
}

// newModels returns the model of each of the server's workers.
func (w *world) newModels() (models []model.Model, err error) {
	for i := range max(w.Scenario.Server.Workers, 1) {
		options, jitter := w.Scenario.Model.Options, rand.NewPCG(w.Scenario.Seed, uint64(i))
		var replica *scripted.Model
		var watched model.Model
		switch {
		case w.Worker != nil:
			replica = scripted.Wrap(w.recorder.Wrap(w.Fleet.processes[i].Model()), options.Calls, clock.New(), jitter)
			watched = w.audit.Watch(replica, audit.SnapshotOracle{})
		case w.Model != nil: // It keeps its own time, on the clock that it is given.
			replica = scripted.Wrap(w.recorder.Wrap(w.Model(clock.New())), scripted.Calls{Faults: options.Faults}, clock.New(), jitter)
			watched = w.audit.Watch(replica, audit.SnapshotOracle{})
		default:
			oracle := audit.NewPatternOracle(options.Size)
			if replica, err = pattern.New(options, clock.New(), jitter, pattern.Hooks{Drew: oracle.Drew, Cached: w.audit.Cached}); err != nil {
				return nil, err
			}
			if watched = replica; !w.Quick {
				watched = w.recorder.Wrap(replica)
			}
			watched = w.audit.Watch(watched, oracle)
		}
		w.replicas, models = append(w.replicas, replica), append(models, watched)
	}
	return models, nil
}

func (w *world) crash(action scenario.ServerAction) {
	if len(w.replicas) == 1 {
		w.log.Tell(scenario.ServerName, "loses its worker for %v", action.Down)
	} else {
		w.log.Tell(scenario.ServerName, "loses worker %d for %v", action.Worker, action.Down)
	}
	w.audit.Crashed(action.Worker)
	w.replicas[action.Worker].Crash(action.Down)
}

func (w *world) reload() {
	w.log.Tell(scenario.ServerName, "is told to load its model again")
	w.audit.Reloading()
	w.server.Reload()
}

// judgeModel adds the model's own failures, ahead of those that may follow from
// them. It returns the run's error, unless one of them explains it.
func (w *world) judgeModel(runErr error) error {
	failures := w.recorder.Failures()
	var checkErr error
	when := ""
	if runErr == nil && len(failures) == 0 && w.Checked && !w.lostWorker() {
		var failure *outcome.Failure
		when = check.AfterRun + "in a check, "
		if failure, checkErr = w.checkModel(); failure != nil {
			failures = append(failures, *failure)
		}
	}
	if w.lostWorker() {
		process, cause := w.Fleet.lost()
		if runErr != nil && !process.Loaded() {
			return &SetupError{withOutput(cause.Error(), process)}
		}
		w.result.Failures = nil
		w.add(outcome.Failure{Rule: WorkerLost, Check: true, Message: withOutput(when+cause.Error(), process), At: cmp.Or(w.recorder.ErredAt(), w.Scenario.Duration)})
		return nil
	}
	if len(failures) == 0 {
		if runErr != nil && w.Worker != nil {
			return &SetupError{withOutput(runErr.Error(), w.Fleet.processes[0])}
		}
		return cmp.Or(runErr, checkErr)
	}
	later := w.result.Failures
	w.result.Failures = nil
	for _, failure := range failures {
		if failure.Rule == check.Errors && w.Worker != nil {
			for _, process := range w.Fleet.processes {
				failure.Message = withOutput(failure.Message, process)
			}
			w.add(failure)
		} else { // The events around it would say nothing of its cause.
			w.result.Failures = append(w.result.Failures, failure)
		}
	}
	w.result.Failures = slices.Concat(w.result.Failures, later)
	return nil
}

func (w *world) lostWorker() bool {
	if w.Worker == nil {
		return false
	}
	_, cause := w.Fleet.lost()
	return cause != nil
}

func (w *world) checkModel() (failure *outcome.Failure, err error) {
	bench := &check.Bench{Quick: w.Quick, Alive: w.Alive, SameProcess: w.Worker == nil || w.Worker.InProcess}
	if w.Worker != nil {
		process := w.Fleet.processes[0]
		bench.Open, bench.Memory, bench.Verdicts = opener(process), process.Memory, w.Fleet.verdicts
		return bench.Check(w.recorder)
	}
	if slices.ContainsFunc(w.result.Failures, func(f outcome.Failure) bool { return f.Rule != outcome.Expect }) {
		return nil, nil // A model that panics or leaks has been told of already.
	}
	bench.Open = func(bool) model.Model { return w.Model(clock.New()) }
	if inBubble(func() { failure, err = bench.Check(w.recorder) }) && failure == nil {
		err = errors.Join(err, errors.New("the model left goroutines behind when it was checked"))
	}
	return failure, err
}

func opener(process *remote.Worker) func(bool) model.Model {
	return func(fresh bool) model.Model {
		if fresh && process.Lost() == nil {
			process.Stop()
		}
		return process.Model()
	}
}
