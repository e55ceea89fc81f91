package scripted_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/models/scripted"
)

func load(t *testing.T, calls scripted.Calls) *scripted.Model {
	t.Helper()
	options := pattern.DefaultOptions()
	options.Calls = calls
	m, err := pattern.New(options, clock.New(), rand.NewPCG(1, 1), pattern.Hooks{})
	if err == nil {
		_, err = m.Describe(t.Context())
	}
	if err = errors.Join(err, m.Load(t.Context())); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func step(index int) *model.Step {
	return &model.Step{Index: index, Frames: 1, Input: input.Sample{Window: input.Window{Rate: timeline.FPS(16), Frames: 1}}}
}

func TestABatchCostsOneStepAndALittleForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := load(t, scripted.Calls{StepTime: 20 * time.Millisecond, BatchTime: new(2 * time.Millisecond), Faults: []scripted.Fault{{Step: 1, Error: "no memory"}}})
		rollouts := make([]model.Rollout, 3)
		for i := range rollouts {
			rollouts[i], _ = m.Start(t.Context(), model.Start{Session: i + 1})
		}
		began := time.Now()
		results := m.StepBatch(t.Context(), rollouts, []*model.Step{step(0), step(1), step(0)})
		if took := time.Since(began); took != 24*time.Millisecond || results[0].Err != nil || results[1].Err == nil || len(results[2].Chunk.Tensor.Shape) == 0 {
			t.Errorf("took %v, with the errors %v, %v and %v", took, results[0].Err, results[1].Err, results[2].Err)
		}
	})
}

func TestAFaultSpoilsOnlyTheCallThatItNames(t *testing.T) {
	order := []scripted.Call{scripted.Start, "", scripted.After, scripted.Rewind, scripted.Remake}
	for _, want := range order {
		m := load(t, scripted.Calls{Faults: []scripted.Fault{{In: want, Error: "spoiled"}}})
		var rollout model.Rollout
		for _, call := range order {
			var err error
			switch call {
			case scripted.Start:
				rollout, err = m.Start(t.Context(), model.Start{Session: 1})
			case scripted.After:
				err = rollout.(model.Finisher).AfterFrames(t.Context())
			case scripted.Rewind:
				err = rollout.(model.Rewinder).Rewind(t.Context())
			default:
				_, err = rollout.Step(t.Context(), step(0))
			}
			if (err != nil) != (call == want) {
				t.Errorf("with a fault in %q, %q gave %v", want, call, err)
			}
			if err != nil {
				break
			}
		}
	}
}

func TestACrashFailsTheStepAndHoldsBackTheNextLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := load(t, scripted.Calls{StepTime: time.Hour})
		rollout, _ := m.Start(t.Context(), model.Start{Session: 1})
		began, lost := time.Now(), m.Lost()
		time.AfterFunc(time.Second, func() { m.Crash(20 * time.Second) })
		if _, err := rollout.Step(t.Context(), step(0)); !errors.Is(err, model.ErrLost) || !errors.Is(<-lost, model.ErrLost) {
			t.Errorf("the step gave %v", err)
		}
		if err := m.Load(t.Context()); err != nil || time.Since(began) != 21*time.Second {
			t.Errorf("loaded after %v: %v", time.Since(began), err)
		}
	})
}
