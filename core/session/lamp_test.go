package session_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

const ms = time.Millisecond

// lamp is a model whose frames are white while w is held, and whose sound counts its frames.
type lamp struct {
	*grey
	startTime, stepTime, batchTime time.Duration
	// broken is the session whose steps fail, or -1 for whole batches.
	broken int
}

func newLamp(fps int64, frames int, stepTime time.Duration) *lamp {
	l := &lamp{grey: newGrey(), stepTime: stepTime}
	l.info.Rate, l.info.Frames, l.info.MaxRollouts, l.info.MaxBatch = timeline.FPS(fps), frames, 8, 1
	l.info.Rewinds, l.info.Audio = true, model.Audio{Rate: 8000, Channels: 1}
	return l
}

type lampRollout struct {
	*lamp
	session, made int
}

func (l *lamp) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	l.add("start %d with seed %d", start.Session, start.Seed)
	time.Sleep(l.startTime)
	return &lampRollout{lamp: l, session: start.Session}, nil
}

func (l *lamp) StepBatch(_ context.Context, rollouts []model.Rollout, steps []*model.Step) (results []model.Result) {
	time.Sleep(l.stepTime + l.batchTime*time.Duration(len(steps)-1))
	for i, step := range steps {
		if l.broken < 0 {
			results = append(results, model.Result{Err: model.Fatal(errors.New("a secret"))})
			continue
		}
		chunk, err := rollouts[i].(*lampRollout).draw(step)
		results = append(results, model.Result{Chunk: chunk, Err: err})
	}
	return results
}

func (r *lampRollout) Next() (int, bool)            { return r.info.Frames, true }
func (r *lampRollout) Close() error                 { return nil }
func (r *lampRollout) Rewind(context.Context) error { r.made -= r.info.Frames; return nil }

func (r *lampRollout) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	time.Sleep(r.stepTime)
	return r.draw(step)
}

func (r *lampRollout) draw(step *model.Step) (model.Chunk, error) {
	if r.session == r.broken && step.Index > 20 {
		return model.Chunk{}, model.Fatal(errors.New("broken"))
	}
	chunk := model.Chunk{Tensor: tensor.Tensor{DType: tensor.Uint8, Shape: []int{step.Frames, 2, 2, 3}, Data: make([]byte, step.Frames*12)}}
	for frame := range step.Frames {
		if step.Input.Held("w", frame, step.Frames) {
			copy(chunk.Tensor.Data[frame*12:], strings.Repeat("\xff", 12))
		}
		for range 8000 / r.info.Rate.Num {
			chunk.Audio = append(chunk.Audio, float32(r.made)/4096)
		}
		r.made++
	}
	return chunk, nil
}

// screen is a Transport that watches a lamp.
type screen struct {
	client
	mu    sync.Mutex
	shown []shown
}

type shown struct {
	at    time.Time
	lit   bool
	sound []float32
}

func (s *screen) Play(frame session.Frame) bool {
	defer frame.Release()
	pixels, _ := frame.I420()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = append(s.shown, shown{time.Now(), pixels.Y[0] > 128, frame.Audio()})
	return true
}

// since returns the frame rate and the longest gap between frames since an instant.
func (s *screen) since(from time.Time) (fps float64, gap time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, frame := range s.shown {
		if i > 0 && frame.at.After(from) {
			fps, gap = fps+1, max(gap, frame.at.Sub(s.shown[i-1].at))
		}
	}
	return fps / time.Since(from).Seconds(), gap
}

// press holds w until it shows, lets go, and returns how long it took.
func (s *screen) press() time.Duration {
	pressed := time.Now()
	s.Message([]byte(`{"type":"action","event":"keydown","key":"w"}`))
	pass(1500 * ms)
	s.Message([]byte(`{"type":"action","event":"keyup","key":"w"}`))
	pass(1537 * ms)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, frame := range s.shown {
		if frame.lit && frame.at.After(pressed) {
			return frame.at.Sub(pressed)
		}
	}
	return time.Hour
}

func (r *rig) watch() *screen {
	r.t.Helper()
	s := &screen{}
	var err error
	if s.Conn, err = r.Admit(session.Request{Transport: s}); err != nil {
		r.t.Fatal(err)
	}
	s.Message([]byte(`{"type":"action","event":"step"}`))
	synctest.Wait()
	return s
}
