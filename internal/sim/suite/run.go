package suite

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/pool"
	"github.com/worldtick/worldtick/internal/sim/trace"
	"github.com/worldtick/worldtick/internal/sim/world"
)

// Options say what to do besides running each file once.
type Options struct {
	// Jobs is how many scenarios run at once.
	Jobs  int
	Files world.Files
	// Golden is the folder of golden traces, which Update rewrites.
	Golden string
	Update bool
	// Reruns is how many more times each scenario must give the same trace.
	Reruns int
	// Worker, if set, is the model, and is checked.
	Worker *world.Worker
}

// Run yields each file's result, in the order of the files.
func Run(ctx context.Context, files []File, options Options) iter.Seq2[*outcome.Result, error] {
	type answer struct {
		result *outcome.Result
		err    error
	}
	return func(yield func(*outcome.Result, error) bool) {
		children := pool.New(options.Jobs)
		defer children.Close()
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		answers, queue := make([]chan answer, len(files)), make(chan int, len(files))
		for i := range files {
			answers[i] = make(chan answer, 1)
			queue <- i
		}
		close(queue)
		for range min(max(options.Jobs, 1), len(files)) {
			workers.Go(func() {
				for i := range queue {
					result, err := options.runFile(ctx, children, files[i])
					answers[i] <- answer{result, err}
				}
			})
		}
		for i, pending := range answers {
			next := <-pending
			if next.err != nil {
				next.err = fmt.Errorf("%s: %w", files[i].Path, next.err)
			}
			if !yield(next.result, next.err) {
				return
			}
		}
	}
}

func (o *Options) runFile(ctx context.Context, children *pool.Pool, file File) (*outcome.Result, error) {
	job := world.Job{Name: file.Path, Scenario: file.Scenario, Files: o.Files, KeepStory: o.Golden != "", Worker: o.Worker, Checked: o.Worker != nil}
	result, err := children.Run(ctx, job)
	if err != nil || result.TraceSHA256 == "" {
		return result, err
	}
	again := *file.Scenario
	again.Server.Profile = ""
	job.Scenario, job.Files, job.KeepStory, job.Checked = &again, world.Files{}, false, false
	for rerun := range o.Reruns {
		other, err := children.Run(ctx, job)
		if err != nil {
			return nil, err
		}
		if other.TraceSHA256 != result.TraceSHA256 {
			message := fmt.Sprintf("rerun %d gave the trace %.12s, not %.12s; compare two files from --trace", rerun+1, other.TraceSHA256, result.TraceSHA256)
			result.Failures = append(result.Failures, outcome.Failure{Rule: outcome.Rerun, Message: message})
			break
		}
	}
	if o.Golden != "" {
		err = o.holdToGolden(ctx, children, job, result)
	}
	return result, err
}

// holdToGolden takes the trace from core fidelity, where it is the same on any machine.
func (o *Options) holdToGolden(ctx context.Context, children *pool.Pool, job world.Job, result *outcome.Result) error {
	story := result.Story
	if result.Story = nil; job.Scenario.Fidelity != scenario.Core {
		job.Scenario.Fidelity, job.Scenario.Expect, job.KeepStory = scenario.Core, nil, true
		inCore, err := children.Run(ctx, job)
		if err != nil {
			return err
		}
		for _, failure := range inCore.Failures {
			failure.Message += " (in core fidelity, for the golden trace)"
			result.Failures = append(result.Failures, failure)
		}
		story = inCore.Story
	}
	path := GoldenPath(o.Golden, job.Name)
	if o.Update {
		if slices.ContainsFunc(result.Failures, func(f outcome.Failure) bool { return f.Rule != outcome.Expect }) {
			return nil // a broken run must not become the standard
		}
		return trace.WriteGolden(path, story)
	}
	if err := trace.CompareGolden(path, story); err != nil {
		result.Failures = append(result.Failures, outcome.Failure{Rule: outcome.Golden, Message: err.Error()})
	}
	return nil
}
