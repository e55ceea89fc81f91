// Package fuzz generates whole scenarios, runs them, and shrinks those that fail.
// Each has a troubled part, where the invariants must hold, and then a calm one,
// where play must recover.
package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

const (
	// A mixed campaign gives one run in fullEvery to full fidelity, which costs far more.
	fullEvery = 11
	// One run in rerunEvery is run twice, and must give the same trace.
	rerunEvery = 8
	maxFinds   = 20
	// hangShrinkTime is all that FailFast spends on shrinking a hang, since each try that repeats it takes seconds.
	hangShrinkTime = 8 * time.Second
)

// transportMarks matches the names of the marks in code that core fidelity leaves out.
var transportMarks = regexp.MustCompile(`^(rtc|ws|stream): `)

// Options describe a campaign. The same Seed gives the same scenarios, however
// they are shared among shards and workers.
type Options struct {
	// Run runs one scenario. Up to Workers calls are under way at once.
	Run     func(context.Context, *scenario.Scenario) (*outcome.Result, error)
	Workers int
	// Info is what Run's model declares, or nil for the pattern model.
	Info *model.Info
	// Check, if set, stands in for Run, and runs a scenario with the checks of a
	// model. The campaign then begins with scenarios that are made for them.
	Check func(context.Context, *scenario.Scenario, Rigour) (*outcome.Result, error)
	// Checks has the settings for the checks of a model, which go into every scenario.
	Checks scenario.Checks
	// Worker means that the model's calls take the scenario's times.
	Worker bool

	Seed uint64
	// Runs counts those of all shards, and For limits the time. With both at 0
	// the campaign lasts as long as its context.
	Runs int
	For  time.Duration
	// Shard picks the runs whose number is Shard modulo Shards. With no Shards it is all.
	Shard, Shards int
	// Fidelity is empty for a mix of both.
	Fidelity scenario.Fidelity
	// NoReruns is for a model, or a build, whose traces do not repeat.
	NoReruns bool
	// FailFast ends the campaign at its first find.
	FailFast bool
	// NoShrink reports a failing scenario as it was generated.
	NoShrink bool

	// Progress follows each run, and Found each new kind of failure once it is
	// shrunk. They are called one at a time, and may be nil.
	Progress func(Tally)
	Found    func(*Find)
}

// Tally counts a campaign's runs.
type Tally struct {
	Passed, Failed int
	Virtual        time.Duration
}

func (t Tally) String() string { return fmt.Sprintf("%d passed, %d failed", t.Passed, t.Failed) }

// Report is how a campaign went.
type Report struct {
	Tally
	// Finds has one for each kind of failure.
	Finds []*Find
	// Unreached names the marks on rare branches that no run visited, though one could have.
	Unreached []string
}

type campaign struct {
	Options
	subject subject
	began   time.Time
	stop    context.CancelFunc

	mu       sync.Mutex
	report   Report
	symptoms []string
	reached  map[string]bool
	// marathons counts the long rollouts that were quick enough to try a longer one.
	marathons int
}

// Run runs a campaign. If ctx ends first, it reports on the runs so far.
func Run(ctx context.Context, options Options) (*Report, error) {
	c := &campaign{Options: options, subject: subjectOf(options.Info), began: time.Now(), reached: map[string]bool{}}
	c.subject.timed = c.Worker
	if c.Check != nil {
		c.Run = func(ctx context.Context, s *scenario.Scenario) (*outcome.Result, error) {
			return c.Check(ctx, s, Rigour{Quick: true})
		}
	}
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(max(c.Workers, 1))
	// When the time is up no run begins, and those under way finish.
	open, stop := context.WithCancel(working)
	defer stop()
	if c.stop = stop; c.For > 0 {
		open, stop = context.WithTimeout(open, c.For)
		defer stop()
	}
	stride := max(c.Shards, 1)
	for number := c.Shard % stride; open.Err() == nil && (c.Runs == 0 || number < c.Runs); number += stride {
		group.Go(func() error {
			if open.Err() != nil {
				return nil
			}
			return c.try(working, number)
		})
	}
	if err := group.Wait(); err != nil && ctx.Err() == nil {
		return nil, err
	}
	for _, m := range mark.All() {
		outOfReach := c.Fidelity == scenario.Core && transportMarks.MatchString(m.Name())
		if !c.reached[m.Name()] && !outOfReach {
			c.report.Unreached = append(c.report.Unreached, m.Name())
		}
	}
	slices.Sort(c.report.Unreached)
	return &c.report, nil
}

// draw returns a run's plan, and whether it is to be run twice.
func (c *campaign) draw(number int) (p plan, twice bool) {
	chance := rand.New(rand.NewPCG(c.Seed, uint64(number)))
	mixed := scenario.Core
	if chance.IntN(fullEvery) == 0 {
		mixed = scenario.Full
	}
	atSession := c.Fidelity == scenario.Full && number%sessionAimEvery == sessionAimEvery-1
	return plans(cmp.Or(c.Fidelity, mixed), c.subject, atSession).Example(chance.Int()), chance.IntN(rerunEvery) == 0 && !c.NoReruns
}

func (c *campaign) try(ctx context.Context, number int) error {
	p, twice := c.draw(number)
	p.world.Checks.Skip, p.world.Checks.Tolerance = c.Checks.Skip, c.Checks.Tolerance
	whole, run := p.scenario(), c.judge
	if made := c.madeForChecks(number); made != nil {
		whole, run = made, func(ctx context.Context, s *scenario.Scenario, _ bool) (*outcome.Result, error) {
			return c.runMade(ctx, s, number)
		}
		p = literal(c.subject, made)
	}
	if made := c.madeForReach(number); made != nil {
		whole, p = made, literal(c.subject, made)
	}
	if err := whole.Validate(); err != nil {
		return fmt.Errorf("run %d of seed %d is not a valid scenario: %w", number, c.Seed, err)
	}
	result, err := run(ctx, whole, twice)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return fmt.Errorf("run %d of seed %d: %w", number, c.Seed, err)
	}
	if !c.count(result, symptomOf(whole, result)) {
		return nil
	}
	if c.FailFast && mainFailure(result).Rule == outcome.Hang {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, hangShrinkTime)
		defer cancel()
	}
	find := c.investigate(ctx, p, &Find{Seed: c.Seed, Run: number, After: time.Since(c.began), Scenario: whole, Result: result})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.report.Finds = append(c.report.Finds, find); c.Found != nil {
		c.Found(find)
	}
	return nil
}

// judge runs a scenario. A second run that differs is a failure too.
func (c *campaign) judge(ctx context.Context, s *scenario.Scenario, twice bool) (*outcome.Result, error) {
	result, err := c.Run(ctx, s)
	if err != nil || !twice || !result.Passed() {
		return result, err
	}
	again, err := c.Run(ctx, s)
	if err != nil || !again.Passed() {
		return again, err // its own failure says more than that it differs
	}
	if again.TraceSHA256 != result.TraceSHA256 {
		result.Failures = []outcome.Failure{{Rule: outcome.Rerun, Message: "two runs with the same seed gave different traces"}}
	}
	return result, nil
}

// count enters a result, and reports whether it is a new kind of failure.
func (c *campaign) count(result *outcome.Result, symptom string) (isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, hits := range result.Marks {
		c.reached[name] = c.reached[name] || hits > 0
	}
	c.report.Virtual += result.Virtual
	if result.Passed() {
		c.report.Passed++
	} else {
		c.report.Failed++
		isNew = !slices.Contains(c.symptoms, symptom) && len(c.symptoms) < maxFinds && (!c.FailFast || c.report.Failed == 1)
	}
	if isNew {
		if c.symptoms = append(c.symptoms, symptom); c.FailFast {
			c.stop()
		}
	}
	if c.Progress != nil {
		c.Progress(c.report.Tally)
	}
	return isNew
}
