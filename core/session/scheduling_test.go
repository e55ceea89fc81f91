package session_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/tensor"
)

func TestRewindingShowsAKeySoonerWithNoFreezeAndWholeSound(t *testing.T) {
	mean := map[input.Policy]time.Duration{}
	for _, policy := range []input.Policy{input.Eager, input.Rewind} {
		synctest.Test(t, func(t *testing.T) {
			r := serve(t, newLamp(16, 12, 150*ms), func(c *session.Config) { c.InputPolicy = policy })
			s := r.watch()
			pass(2 * time.Second)
			began := time.Now()
			for range 20 {
				mean[policy] += s.press() / 20
			}
			if _, gap := s.since(began); gap > 63*ms {
				t.Errorf("%s: a gap of %v", policy, gap)
			}
			_ = r.stop()
			for number, frame := range s.shown {
				if len(frame.sound) != 500 || frame.sound[0] != float32(number)/4096 || frame.sound[499] != frame.sound[0] {
					t.Fatalf("%s: frame %d has %d samples of frame %v", policy, number, len(frame.sound), frame.sound[0]*4096)
				}
			}
			if rewinds := r.Status().Rewinds; (rewinds > 0) != (policy == input.Rewind) {
				t.Errorf("%s: %d rewinds", policy, rewinds)
			}
		})
	}
	if mean[input.Rewind] > 250*ms || mean[input.Eager] < 450*ms {
		t.Errorf("the mean latencies are %v", mean)
	}
}

func TestARemakeNeverDelaysAnotherSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newLamp(16, 12, 150*ms)
		m.info.InputPolicy = input.Rewind
		r := serve(t, m, func(c *session.Config) { c.MaxSessions = 2 })
		busy := r.watch()
		pass(400 * ms)
		calm := r.watch()
		pass(3 * time.Second)
		began := time.Now()
		for i := range 600 {
			busy.Message(fmt.Appendf(nil, `{"type":"action","event":%q,"key":"w"}`, []string{"keydown", "keyup"}[i%2]))
			pass(37 * ms)
		}
		if _, gap := calm.since(began); gap > 63*ms || r.Status().Rewinds < 20 {
			t.Errorf("a gap of %v, with %d rewinds", gap, r.Status().Rewinds)
		}
	})
}

func TestAModelThatCannotRewindIsRefusedByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.InputPolicy = input.Rewind })
		if err := r.stop(); err == nil || !strings.Contains(err.Error(), `rewind(), and model "grey" has none`) {
			t.Fatal(err)
		}
	})
}

func TestBatchesCarrySixPlayersAndOneFailureEndsOnlyItsOwn(t *testing.T) {
	for _, apart := range []time.Duration{0, 7 * ms, 211 * ms, 1031 * ms} {
		synctest.Test(t, func(t *testing.T) {
			m := newLamp(30, 1, 20*ms)
			m.info.MaxBatch, m.batchTime, m.broken = 0, 2*ms, 3
			r := serve(t, m, func(c *session.Config) { c.MaxSessions = 7 })
			var screens []*screen
			for range 7 {
				screens = append(screens, r.watch())
				pass(apart)
			}
			pass(3 * time.Second)
			began := time.Now()
			pass(10 * time.Second)
			for i, s := range screens {
				if fps, gap := s.since(began); i+1 == m.broken {
					wantLines(t, s.with("closed"), `{"type":"closed","reason":"model_failed"}`)
				} else if fps < 29.9 || gap > 34*ms {
					t.Errorf("%v apart: player %d has %.2f fps and a gap of %v", apart, i+1, fps, gap)
				}
			}
		})
	}
}

func TestABusyWorkerKeepsEveryoneSmoothOnceTheyHaveStarted(t *testing.T) {
	for name, c := range map[string]struct {
		players   int
		batchTime time.Duration
	}{"two in turn": {2, 0}, "four in one batch": {4, 102 * ms}} {
		for _, apart := range []time.Duration{0, 90 * ms, 247 * ms, 618 * ms} {
			synctest.Test(t, func(t *testing.T) {
				m := newLamp(16, 12, 306*ms)
				if m.batchTime = c.batchTime; c.batchTime > 0 {
					m.info.MaxBatch = 0
				}
				r := serve(t, m, func(config *session.Config) { config.MaxSessions = c.players })
				var screens []*screen
				for range c.players {
					screens = append(screens, r.watch())
					pass(apart)
				}
				pass(10 * time.Second)
				began := time.Now()
				pass(50 * time.Second)
				for i, s := range screens {
					if fps, gap := s.since(began); gap > 63*ms {
						t.Errorf("%s, %v apart: player %d has %.1f fps and a gap of %v", name, apart, i+1, fps, gap)
					}
				}
			})
		}
	}
}

func TestAWholeBatchsErrorGoesOnlyToTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newLamp(30, 1, 20*ms)
		m.info.MaxBatch, m.broken = 0, -1
		r := serve(t, m, func(c *session.Config) { c.MaxSessions = 2 })
		s, _ := r.watch(), r.watch()
		pass(time.Second)
		if _ = r.stop(); s.Reason() != "model_failed" || len(s.with("secret")) > 0 || !strings.Contains(r.logs.String(), "secret") {
			t.Errorf("%q", s.with("error"))
		}
	})
}

func TestOnePlayersResetsLeaveAnotherItsFrameRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newLamp(16, 4, 50*ms)
		m.startTime = 500 * ms
		r := serve(t, m, func(c *session.Config) { c.MaxSessions = 2 })
		good, bad := r.watch(), r.watch()
		pass(3 * time.Second)
		began := time.Now()
		for range 40 {
			bad.Message([]byte(`{"type":"reset"}`))
			pass(time.Second)
		}
		if fps, _ := good.since(began); fps < 14.8 {
			t.Errorf("the other player has %.1f fps", fps)
		}
		pass(10 * time.Second)
		if fps, _ := bad.since(time.Now().Add(-time.Second)); fps < 15 {
			t.Errorf("the one who reset has %.1f fps in the end", fps)
		}
	})
}

func TestALostWorkerEndsOnlyItsOwnSessionsAndTheLineKeepsItsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := newLamp(16, 12, 300*ms), newLamp(16, 12, 300*ms)
		r := serveAll(t, []model.Model{first, second}, func(c *session.Config) { c.MaxSessions, c.MaxWaiting = 4, 3 })
		var screens []*screen
		for range 7 {
			screens = append(screens, r.watch())
			pass(190 * ms)
		}
		pass(5 * time.Second)
		began := time.Now()
		second.lost <- errors.New("it printed a secret")
		pass(100 * ms)
		if status := r.Status(); status.Phase != session.Ready || status.WorkersReady != 1 || status.Active != 2 || status.Waiting != 3 {
			t.Errorf("%+v", status)
		}
		pass(5 * time.Second)
		for i, want := range []string{"", "model_failed", "", "model_failed", "", "", ""} {
			if got := screens[i].Reason(); got != want || len(screens[i].with("secret")) > 0 {
				t.Errorf("session %d ended with %q after %q", i+1, got, screens[i].with("error"))
			}
		}
		for _, s := range []*screen{screens[0], screens[2]} {
			if _, gap := s.since(began); gap > 63*ms {
				t.Errorf("a gap of %v on the other worker", gap)
			}
		}
		if starts := second.with("start"); len(starts) != 4 || !strings.HasPrefix(starts[2], "start 5") || !strings.HasPrefix(starts[3], "start 6") {
			t.Errorf("%q", starts)
		}
	})
}

func TestACallThatFindsTheModelLostPromotesNobodyOntoIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.step = func(context.Context, int) model.Chunk {
			if len(m.with("load")) == 1 {
				panic(fmt.Errorf("a secret: %w", model.ErrLost))
			}
			return frames(8)
		}
		r := serve(t, unwrapped{m}, func(c *session.Config) { c.MaxWaiting = 1 })
		player, waiter := r.join(session.Request{}), r.join(session.Request{})
		pass(2 * time.Second)
		wantLines(t, player.with("error"), `{"type":"error","message":"`+model.ErrLost.Error()+`"}`)
		if waiter.Reason() != "" || len(waiter.with("picture")) == 0 {
			t.Errorf("%q", waiter.with(""))
		}
	})
}

// unwrapped turns a step's panic into its error.
type unwrapped struct{ *grey }

type unwrappedRollout struct{ model.Rollout }

func (u unwrapped) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	rollout, err := u.grey.Start(ctx, start)
	return unwrappedRollout{rollout}, err
}

func (u unwrappedRollout) Step(ctx context.Context, step *model.Step) (_ model.Chunk, err error) {
	defer func() {
		cause, _ := recover().(error)
		err = cmp.Or(cause, err)
	}()
	return u.Rollout.Step(ctx, step)
}

func TestEachRolloutGetsASeedUnlessOneIsGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newLamp(16, 4, 50*ms)
		r := serve(t, m, func(c *session.Config) { c.MaxSessions = 2 })
		r.refuses(session.Request{Seed: new(uint64(math.MaxUint32 + 1))}, session.ErrBadInputs)
		drawn, given := r.join(session.Request{}), r.join(session.Request{Seed: new(uint64(7))})
		for _, reset := range []string{`{"type":"reset"}`, `{"type":"reset","seed":9}`} {
			pass(time.Second)
			given.Message([]byte(reset))
			drawn.Message([]byte(`{"type":"reset"}`))
		}
		pass(time.Second)
		wantLines(t, m.with("start 2"), "start 2 with seed 7", "start 2 with seed 7", "start 2 with seed 9")
		if starts := m.with("start 1"); len(starts) != 3 || starts[0] == starts[1] || starts[1] == starts[2] {
			t.Errorf("%q", starts)
		}
	})
}

func TestASlowModelAndNaNFramesAreEachWarnedOfOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.step = func(_ context.Context, index int) model.Chunk {
			time.Sleep(time.Second)
			if index < 2 {
				return frames(8)
			}
			nans := []byte(strings.Repeat("\x00\x00\xc0\x7f", 8*12))
			return model.Chunk{Tensor: tensor.Tensor{DType: tensor.Float32, Shape: []int{8, 2, 2, 3}, Data: nans}}
		}
		r := serve(t, m, nil)
		r.join(session.Request{})
		pass(20 * time.Second)
		_ = r.stop()
		if log := r.logs.String(); strings.Count(log, "WARN") != 2 || !strings.Contains(log, "step 2 made frames with NaN") || !strings.Contains(log, "too slow") {
			t.Error(log)
		}
	})
}
