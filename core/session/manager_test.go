package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

func TestThePerformanceLogHasEveryFifthChunk(t *testing.T) {
	for every, want := range map[int][]string{5: {"0", "5", "10"}, 0: nil} {
		synctest.Test(t, func(t *testing.T) {
			r := serve(t, newGrey(), func(c *session.Config) { c.PerfLogEvery = every })
			r.join(session.Request{})
			pass(6 * time.Second)
			_ = r.stop()
			var chunks []string
			for line := range strings.Lines(r.logs.String()) {
				var record struct {
					Msg          string
					Chunk        json.Number
					GeneratedFPS float64 `json:"generated_fps"`
					DeliveredFPS float64 `json:"delivered_fps"`
					Stage, Model map[string]float64
				}
				if err := json.Unmarshal([]byte(line), &record); err != nil || record.Msg != "performance" {
					continue
				}
				chunks = append(chunks, record.Chunk.String())
				if record.GeneratedFPS != 80 || record.Stage["denoise_ms"] != 70 || record.Model["entropy"] != 0.5 ||
					record.Chunk != "0" && record.DeliveredFPS != 16 {
					t.Errorf("wrong figures in %s", line)
				}
			}
			wantLines(t, chunks, want...)
		})
	}
}

func TestTheLineMovesUpAndARolloutClosesBeforeTheNextStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		r := serve(t, m, func(c *session.Config) { c.MaxWaiting = 2 })
		first, second, third := r.join(session.Request{}), r.join(session.Request{}), r.join(session.Request{})
		r.refuses(session.Request{}, session.ErrFull)
		first.Lost() // during its first step
		pass(time.Second)
		wantLines(t, m.with("")[:6], "load", "start 1", "step 1", "close 1", "start 2", "step 2")
		wantLines(t, second.with("")[:2], `{"type":"waiting","position":1}`, `{"type":"admitted"}`)
		wantLines(t, third.with(""), `{"type":"waiting","position":2}`, `{"type":"waiting","position":1}`)

		drained := r.Drain()
		pass(time.Second)
		r.refuses(session.Request{}, session.ErrNotReady)
		wantLines(t, third.with("closed"), `{"type":"closed","reason":"shutdown"}`)
		wantLines(t, second.with("draining"), `{"type":"draining"}`)
		second.Message([]byte(`{"type":"disconnect"}`))
		<-drained
	})
}

func TestSessionsTakeFairTurnsOnABusyWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.step = func(context.Context, int) model.Chunk { time.Sleep(time.Second); return frames(8) }
		r := serve(t, m, func(c *session.Config) { c.MaxSessions = 3 })
		for range 3 {
			r.join(session.Request{})
		}
		pass(100 * time.Second)
		for id := range 3 {
			if steps := len(m.with(fmt.Sprint("step ", id+1))); steps < 30 || steps > 31 {
				t.Errorf("session %d had %d of 91 steps", id+1, steps)
			}
		}
	})
}

func TestAResumeTakesOverTheSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		r := serve(t, m, func(c *session.Config) { c.ResumeGrace = time.Minute })
		old := r.join(session.Request{})
		pass(time.Second)
		r.refuses(session.Request{Resume: "guess"}, session.ErrUnknownResume)
		fresh := r.join(session.Request{Resume: old.ResumeToken()})
		old.Lost()
		old.Message([]byte(`{"type":"disconnect"}`))
		pass(time.Second)
		wantLines(t, slices.Concat(old.with("closed"), old.with("hung up")), `{"type":"closed","reason":"replaced"}`, "hung up")
		wantLines(t, fresh.with("picture")[:1], fmt.Sprintf("picture %d <nil>", len(old.with("picture"))))
		wantLines(t, m.with("start"), "start 1")
	})
}

func TestAFailedStepTellsThePlayerAndClosesOnce(t *testing.T) {
	for want, step := range map[string]func(context.Context, int) model.Chunk{
		"the model panicked: boom":               func(context.Context, int) model.Chunk { panic("boom") },
		"the step passed its time limit of 30s":  func(ctx context.Context, _ int) model.Chunk { <-ctx.Done(); return frames(8) },
		"2000 frames, and max_chunk_frames is 1": func(context.Context, int) model.Chunk { return frames(2000) },
		"frames of 4x2, and declared 2x2": func(context.Context, int) model.Chunk {
			chunk := frames(8)
			chunk.Tensor.Shape = []int{4, 2, 4, 3}
			return chunk
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := newGrey()
			m.step = step
			r := serve(t, m, nil)
			c := r.join(session.Request{})
			pass(time.Minute)
			if got := c.with(""); len(got) != 3 || !strings.Contains(got[0], want) {
				t.Fatalf("got %q, want an error with %q first", got, want)
			}
			wantLines(t, c.with("")[1:], `{"type":"closed","reason":"model_failed"}`, "hung up")
			wantLines(t, m.with(""), "load", "start 1", "step 1", "close 1")
		})
	}
}

func TestAModelThatIgnoresItsLimitIsReportedUntilItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.step = func(context.Context, int) model.Chunk { time.Sleep(time.Minute); return frames(8) }
		r := serve(t, m, func(c *session.Config) { c.MaxSessions = 2 })
		r.join(session.Request{})
		behind := r.join(session.Request{})
		pass(40 * time.Second)
		if status := r.Status(); !status.Stuck || status.Active != 0 {
			t.Fatalf("%+v", status)
		}
		wantLines(t, behind.with("error"), `{"type":"error","message":"the model is stuck in a call"}`)
		r.refuses(session.Request{}, session.ErrNotReady)
		pass(30 * time.Second)
		r.join(session.Request{})
	})
}

func TestALostModelIsLoadedAndWarmedAgainWithBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := newGrey(), time.Now()
		m.info.WarmupChunks = 2
		var loads []string
		m.load = func(context.Context) error {
			if loads = append(loads, time.Since(began).String()); len(loads) == 2 || len(loads) == 3 {
				return errors.New("no GPU")
			}
			return nil
		}
		r := serve(t, m, nil)
		r.refuses(session.Request{}, session.ErrNotReady)
		pass(time.Second)
		c := r.join(session.Request{})
		pass(time.Second)
		m.lost <- errors.New("killed")
		pass(time.Second)
		if status := r.Status(); status.Phase != session.Restarting || status.Detail != model.ErrLost.Error() {
			t.Fatalf("%+v", status)
		}
		if err := r.WaitReady(t.Context()); err != nil {
			t.Fatal(err)
		}
		wantLines(t, c.with("error"), `{"type":"error","message":"`+model.ErrLost.Error()+`"}`)
		synctest.Wait()
		if log := r.logs.String(); !strings.Contains(log, "killed") || !strings.Contains(log, "no GPU") {
			t.Errorf("the causes are not in the log: %s", log)
		}
		wantLines(t, loads, "0s", "2.5s", "3.5s", "5.5s")
		wantLines(t, m.with("step 0"), "step 0", "step 0", "step 0", "step 0")
	})
}

func TestAMismatchIsReportedByNameBeforeTheModelLoads(t *testing.T) {
	for want, spoil := range map[string]func(*model.Info){
		`needs "steering_wheel"`:                  func(info *model.Info) { info.Input.Needs = []input.Need{"steering_wheel"} },
		"max_frame_side is 4096":                  func(info *model.Info) { info.Width = 5000 },
		`max_sessions is 2, and model "grey" can`: func(info *model.Info) { info.MaxRollouts = 0 },
	} {
		synctest.Test(t, func(t *testing.T) {
			m := newGrey()
			spoil(&m.info)
			r := serve(t, m, func(c *session.Config) { c.MaxSessions = 2 })
			if err := r.WaitReady(t.Context()); err == nil || !strings.Contains(err.Error(), want) || r.stop() == nil {
				t.Fatalf("got %v, want %q", err, want)
			}
			wantLines(t, m.with(""), "unload")
		})
	}
}

func TestStoppingInterruptsALoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := newGrey(), time.Now()
		m.load = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		if err := serve(t, m, nil).stop(); err != nil || time.Since(began) > 0 {
			t.Fatalf("%v after %v", err, time.Since(began))
		}
	})
}

func TestStartInputsReachTheRolloutAndItsOwnEventsReachThePlayer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.tailor = true
		m.info.StartInputs = []model.StartInput{{Name: "theme", Kind: model.ChoiceInput, Choices: []string{"sea", "moon"}}}
		r := serve(t, m, nil)
		r.refuses(session.Request{Inputs: map[string]model.Value{"theme": {Text: "mars"}}}, session.ErrBadInputs)
		c := r.join(session.Request{Inputs: map[string]model.Value{"theme": {Text: "moon"}}})
		c.Message([]byte(`{"type":"event","id":"moon"}`))
		c.Message([]byte(`{"type":"reset","inputs":{"theme":"sea"}}`))
		pass(time.Second)
		if catalogues := c.with("catalogue"); len(c.with("event_ack")) != 1 || len(catalogues) != 2 || !strings.Contains(catalogues[1], "sea") {
			t.Fatalf("%q", c.with("type"))
		}
	})
}

func TestLentMemoryIsGivenBackOnceForEveryChunk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.step = func(context.Context, int) model.Chunk {
			chunk := frames(8)
			chunk.Release = func() { m.add("release") }
			return chunk
		}
		r := serve(t, m, nil)
		r.join(session.Request{})
		pass(2050 * time.Millisecond) // during a step
		_ = r.stop()
		if all := m.with(""); len(m.with("release")) != 5 || len(m.with("step")) != 5 || all[len(all)-1] != "unload" {
			t.Fatalf("%q", all)
		}
	})
}

func TestAWarmUpMakesUpTheRequiredInputs(t *testing.T) {
	for accept, want := range map[string][]string{
		"image/*": {"load", "start 0", "given image/png", "step 0", "close 0"},
		".npz":    {"load"},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := newGrey()
			m.info.WarmupChunks = 1
			m.info.StartInputs = []model.StartInput{{Name: "image", Kind: model.FileInput, Accept: accept, Required: true}}
			r := serve(t, m, nil)
			pass(time.Second)
			wantLines(t, m.with(""), want...)
			r.refuses(session.Request{}, session.ErrBadInputs)
		})
	}
}
