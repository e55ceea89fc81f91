package session_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

// finishing is a grey whose steps are each followed by 100 ms of work.
type finishing struct{ *grey }

type finishingRollout struct{ model.Rollout }

func (f finishing) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	rollout, err := f.grey.Start(ctx, start)
	return finishingRollout{rollout}, err
}

func (finishingRollout) AfterFrames(context.Context) error { time.Sleep(100 * ms); return nil }

func TestOnlyThreeStepsInARowBehindRealTimeEarnAWarning(t *testing.T) {
	// A letter is a step with its work after: in real time (=), just behind it (s), or with no frames (0).
	for steps, warnings := range map[string]int{"=====": 0, "ss=ss": 0, "00000": 0, "sss": 1, "sss=sss": 1} {
		synctest.Test(t, func(t *testing.T) {
			m := newGrey()
			m.step = func(_ context.Context, index int) model.Chunk {
				step := (steps + strings.Repeat("=", 20))[index]
				if time.Sleep(300 * ms); step == '0' {
					return model.Chunk{}
				} else if step == 's' {
					time.Sleep(ms)
				}
				return frames(8)
			}
			r := serve(t, finishing{m}, nil)
			r.join(session.Request{})
			pass(5 * time.Second)
			if _ = r.stop(); strings.Count(r.logs.String(), "too slow") != warnings {
				t.Errorf("%s: %s", steps, &r.logs)
			}
		})
	}
}

func TestAPerformanceLineCountsAllOfTheModelsTimeAndTheAgeOfAnInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, finishing{newGrey()}, func(c *session.Config) { c.PerfLogEvery = 1 })
		pass(time.Second)
		c := r.join(session.Request{})
		pass(300 * ms)
		c.Message([]byte(`{"type":"action","event":"keydown","key":"w"}`))
		pass(450 * ms)
		_ = r.stop()
		for _, want := range []string{`"chunks":2,"frames":16,"generated_fps":40,`, `"lag_ms":0,"control_latency_ms":300,`} {
			if !strings.Contains(r.logs.String(), want) {
				t.Errorf("no %s in %s", want, &r.logs)
			}
		}
	})
}

func TestARemakeCountsAsTheModelsTimeAndNotAsMoreFrames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newLamp(16, 12, 50*ms), func(c *session.Config) { c.PerfLogEvery, c.InputPolicy = 1, input.Rewind })
		s := r.watch()
		pass(time.Second)
		s.Message([]byte(`{"type":"action","event":"keydown","key":"w"}`))
		pass(600 * ms)
		const want = `"chunks":3,"frames":36,"generated_fps":120,"delivered_fps":16,`
		if _ = r.stop(); r.Status().Rewinds != 1 || !strings.Contains(r.logs.String(), want) {
			t.Errorf("%d remakes, and no %s in %s", r.Status().Rewinds, want, &r.logs)
		}
	})
}

func TestADrainIsReportedAndLastsUntilTheLastPlayerLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), nil)
		r.join(session.Request{}).Lost()
		synctest.Wait()
		player := r.join(session.Request{TimeLimit: time.Second})
		<-r.Drain()
		wantLines(t, []string{player.Reason(), string(r.Status().Phase)}, "time_limit", "draining")
	})
}
