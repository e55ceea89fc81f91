package world

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/remote"
)

const (
	// leastCallLimit keeps a scenario's short step_timeout, which is about virtual time, from blaming a real step.
	leastCallLimit = 10 * time.Second
	noLimit        = 24 * time.Hour
)

// Worker is a model in another process.
type Worker struct {
	Command []string
	// CallLimit is the real time that a call may take. 0 follows the scenario's step_timeout.
	CallLimit time.Duration
	// Fresh starts new processes for the run.
	Fresh bool
	// Echo shows what it prints, as it does so.
	Echo bool
	// InProcess says that the command is a relay to a model in a test's process.
	// There is then only one, it may wait at a breakpoint, and a restart keeps its state.
	InProcess bool
}

func (w *Worker) limits(server *scenario.Server) remote.Limits {
	switch {
	case w.InProcess:
		return remote.Limits{CallLimit: noLimit, LoadLimit: noLimit}
	case w.CallLimit > 0:
		return remote.Limits{CallLimit: w.CallLimit, LoadLimit: max(server.LoadTimeout, w.CallLimit)}
	}
	return remote.Limits{CallLimit: max(server.StepTimeout, leastCallLimit), LoadLimit: max(server.LoadTimeout, leastCallLimit)}
}

// Describe starts the worker, and ends it once it has declared itself.
func (w *Worker) Describe(ctx context.Context) (*model.Info, error) {
	process := remote.New(remote.Options{Command: w.Command, Limits: w.limits(&scenario.Default().Server), Context: ctx})
	defer process.Close()
	info, err := host.Describe(ctx, process.Model(), host.DefaultLimits(), host.AllDevices...)
	if err != nil {
		return nil, &SetupError{withOutput(err.Error(), process)}
	}
	return info, nil
}

func withOutput(message string, process *remote.Worker) string {
	if output := process.Output(); output != "" {
		return message + "\nThe worker printed:\n" + output
	}
	return message
}

// Fleet keeps a Worker's processes from run to run, since loading may take far longer than a run.
type Fleet struct {
	// Echo takes what they print, if the Worker asks for that, and Env adds to their environment.
	Echo io.Writer
	Env  []string

	command   []string
	processes []*remote.Worker
	// verdicts are those of the checks that need making only once.
	verdicts map[string]*outcome.Failure
}

// prepare makes sure of a process for each of the scenario's workers. Each starts when it is first called.
func (f *Fleet) prepare(job *Job) error {
	worker, server := job.Worker, &job.Scenario.Server
	if worker.InProcess && server.Workers > 1 {
		return errors.New("a model in the test's process is one worker; for more, use worldtick-sim run FILE -- COMMAND")
	}
	if _, lost := f.lost(); worker.Fresh || lost != nil || !slices.Equal(f.command, worker.Command) {
		f.Close()
		f.command, f.verdicts = worker.Command, map[string]*outcome.Failure{}
	}
	for len(f.processes) < max(server.Workers, 1) {
		options := remote.Options{Command: worker.Command, Env: f.Env, Limits: worker.limits(server), Waiting: job.Alive}
		if worker.Echo {
			options.Echo = f.Echo
		}
		f.processes = append(f.processes, remote.New(options))
	}
	for _, process := range f.processes {
		process.SetLimits(worker.limits(server))
		process.Output() // That of earlier runs explains nothing in this one.
	}
	return nil
}

// lost returns a process that died or hung, with the cause.
func (f *Fleet) lost() (*remote.Worker, error) {
	for _, process := range f.processes {
		if cause := process.Lost(); cause != nil {
			return process, cause
		}
	}
	return nil, nil
}

// Close ends the processes.
func (f *Fleet) Close() {
	for _, process := range f.processes {
		process.Close()
	}
	f.command, f.processes = nil, nil
}
