package fuzz

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/check"
	"github.com/worldtick/worldtick/internal/sim/remote"
)

// modelShrinkTime bounds each way of shrinking a failure of the model, whose steps take real time.
const modelShrinkTime = 12 * time.Second

const visibleLevels = 16

// Rigour says how a checked run is made.
type Rigour struct {
	// Quick leaves out what needs the worker started again, such as the cause of a failure.
	Quick bool
	// Fresh starts a new worker first, as "worldtick-sim run" does.
	Fresh bool
	// margin adds to the tolerance, so that what is shrunk keeps a difference that one can see.
	margin int
}

// investigateModel shrinks a failure of the model. That is quick on the worker
// that is running, but what earlier runs left in it may be part of the fault,
// so the result must also fail on a fresh one.
func (c *campaign) investigateModel(ctx context.Context, find *Find) *Find {
	symptom, first := symptomOf(find.Scenario, find.Result), *find
	needless := check.Needless(mainFailure(find.Result))
	repeats := func(ctx context.Context, s *scenario.Scenario, rigour Rigour) bool {
		focused := *s
		focused.Checks.Skip = slices.Concat(s.Checks.Skip, needless)
		if rigour.margin > 0 {
			focused.Checks.Tolerance = new(min(*cmp.Or(s.Checks.Tolerance, new(check.DefaultTolerance))+rigour.margin, 255))
		}
		result, err := c.Check(ctx, &focused, rigour)
		if err != nil || symptomOf(s, result) != symptom {
			return false
		}
		find.Scenario, find.Result = s, result
		return true
	}
	// shrinksWith reports whether the failure repeats so, and then with the full rigour once it is shrunk.
	shrinksWith := func(rigour Rigour) bool {
		// The shortest beginning that fails saves many tries.
		whole := cutAfterFailure(&first)
		tries := []*scenario.Scenario{cutAt(whole, whole.Duration/8), cutAt(whole, whole.Duration/2), whole, first.Scenario}
		if !slices.ContainsFunc(slices.Compact(tries), func(s *scenario.Scenario) bool { return repeats(ctx, s, rigour) }) {
			return false
		}
		budget, cancel := context.WithTimeout(ctx, modelShrinkTime)
		defer cancel()
		shrink(literal(c.subject, find.Scenario), func(s *scenario.Scenario) bool { return budget.Err() == nil && repeats(budget, s, rigour) })
		return !rigour.Quick || repeats(ctx, find.Scenario, Rigour{Fresh: true})
	}
	ways := []Rigour{{Quick: true}, {Quick: true, Fresh: true}, {Fresh: true}}
	if mainFailure(find.Result).Rule == check.Replay {
		ways = slices.Insert(ways, 0, Rigour{Quick: true, margin: visibleLevels})
	}
	if strings.Contains(mainFailure(find.Result).Message, remote.Hung) {
		find.Scenario = cutAfterFailure(find) // Each try would wait out the limit again.
	} else if !slices.ContainsFunc(ways, shrinksWith) {
		*find = first
		find.Unrepeated = true
	}
	find.Scenario = new(*find.Scenario)
	find.Scenario.Description, find.Scenario.Expect = headline(mainFailure(find.Result)), nil
	return find
}

// cutAfterFailure returns a find's scenario without what comes a second or more after the failure.
func cutAfterFailure(find *Find) *scenario.Scenario {
	return cutAt(find.Scenario, mainFailure(find.Result).At+time.Second)
}

func cutAt(s *scenario.Scenario, end time.Duration) *scenario.Scenario {
	cut := *s
	if cut.Duration, cut.Expect, cut.Clients = wholeSeconds(end), nil, nil; cut.Duration >= s.Duration {
		return s
	}
	for _, client := range s.Clients {
		client.Script = slices.DeleteFunc(slices.Clone(client.Script), func(action scenario.Action) bool { return action.At >= cut.Duration })
		if len(client.Script) > 0 {
			cut.Clients = append(cut.Clients, client)
		}
	}
	if cut.Validate() != nil {
		return s
	}
	return &cut
}
