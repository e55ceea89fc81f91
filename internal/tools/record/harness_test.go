package record

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

const (
	ms    = time.Millisecond
	delay = 40 * ms
	// encodeTime is reported and not spent, so it is small beside any latency.
	encodeTime = ms
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// memory is a disk that keeps every state that each file has been in.
type memory struct {
	mu     sync.Mutex
	states map[string][][]byte
	// before runs ahead of each write, and may stall or fail it.
	before func() error
}

func (m *memory) replace(name string, data []byte) error { return m.write(name, nil, data) }
func (m *memory) append(name string, data []byte) error  { return m.write(name, m.latest(name), data) }

func (m *memory) write(name string, kept, data []byte) error {
	if m.before != nil {
		if err := m.before(); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.states == nil {
		m.states = make(map[string][][]byte)
	}
	m.states[name] = append(m.states[name], append(kept, data...))
	return nil
}

func (m *memory) latest(name string) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	if states := m.states[name]; len(states) > 0 {
		return states[len(states)-1]
	}
	return nil
}

// base names the first session in a bubble.
const base = "20000101-000000.000-session1"

type nowhere struct{}

func (nowhere) Send([]byte) {}
func (nowhere) Close()      {}

func (nowhere) Play(frame session.Frame) bool {
	frame.Release()
	return true
}

// otherModel declares what the default pattern does not.
type otherModel struct{ model.Model }

func (o otherModel) Describe(ctx context.Context) (model.Info, error) {
	info, err := o.Model.Describe(ctx)
	info.Name = "other"
	info.StartInputs = []model.StartInput{
		{Name: "prompt", Kind: model.TextInput}, {Name: "seed", Kind: model.NumberInput}, {Name: "image", Kind: model.FileInput},
	}
	return info, err
}

func (o otherModel) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	rollout, err := o.Model.Start(ctx, start)
	return otherRollout{rollout}, err
}

type otherRollout struct{ model.Rollout }

func (otherRollout) Tailor(declared input.Spec) input.Spec {
	declared.Events = []input.TextEvent{{ID: "rain", Label: "Rain", Prompt: "Rain."}}
	return declared
}

const awkwardPrompt = "a: lake # at \"dusk\"\n- {do: vanish}"

var upload = []byte("\x89PNG\r\n\x1a\n")

// played is what the player of the original session would have measured.
type played struct {
	frames    []time.Duration
	latencies []time.Duration
}

// play runs a real session on virtual time, with a jittery model on a link of 40 ms each way.
func play(t *testing.T, to disk, script func(*session.Conn)) (result played) {
	synctest.Test(t, func(t *testing.T) {
		config, options := session.DefaultConfig(), pattern.DefaultOptions()
		config.InputPolicy = input.Eager
		options.Size, options.StepJitter = media.Size{Width: 32, Height: 32}, 200*ms
		options.Faults = []pattern.Fault{{Step: 3, Error: "out of\nmemory: #1"}, {Step: 9, Stall: 2 * time.Second}}
		stand, err := pattern.New(options, clock.New(), rand.NewPCG(1, 2), pattern.Hooks{})
		must(t, err)
		log, began := slog.New(slog.DiscardHandler), time.Now()
		recorder := open(Options{Config: config, Logger: log, Link: func(int) (rtc.LinkStats, bool) {
			if time.Since(began) < 2*time.Second {
				return rtc.LinkStats{}, true
			}
			return rtc.LinkStats{RTT: 2 * delay, Target: 4e6, EncodeTime: encodeTime}, true
		}}, to)
		manager, err := session.NewManager(session.Options{
			Config: config, Model: otherModel{stand}, Logger: log, Observers: []session.Observer{recorder.Observe, result.observe},
		})
		must(t, err)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = manager.Run(ctx) })
		must(t, manager.WaitReady(ctx))
		conn, err := manager.Admit(session.Request{Transport: nowhere{}, Inputs: map[string]model.Value{
			"prompt": {Text: awkwardPrompt}, "seed": {Number: 7}, "image": {File: &model.File{Name: "../x", Data: upload}},
		}})
		must(t, err)
		time.Sleep(1234 * ms)
		conn.Opened()
		act(conn, "step", "")
		script(conn)
		conn.Message([]byte(`{"type":"disconnect"}`))
		stop()
		running.Wait()
		must(t, recorder.Close(t.Context()))
	})
	return result
}

func (p *played) observe(note *session.Note) {
	if note.Kind != session.Played {
		return
	}
	p.frames = append(p.frames, note.At)
	for _, event := range note.Reflects {
		if event.Kind == input.KeyDown {
			p.latencies = append(p.latencies, note.At-event.At+2*delay)
		}
	}
}

func act(conn *session.Conn, event, key string) {
	conn.Message(fmt.Appendf(nil, `{"type":"action","event":%q,"key":%q}`, event, key))
}

func tapTwentyTimes(conn *session.Conn) {
	for range 20 {
		time.Sleep(1637 * ms)
		act(conn, "keydown", "w")
		for range 5 {
			time.Sleep(20 * ms)
			conn.Message([]byte(`{"type":"look","dx":3,"dy":-1.5}`))
		}
		act(conn, "keyup", "w")
	}
	conn.Message([]byte(`{"type":"event","event_id":"rain"}`))
	time.Sleep(2 * time.Second)
}
