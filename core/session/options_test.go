package session_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

// These tests cover what only a Go program can ask of a Manager, and so no scenario does.

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestEachSettingIsTakenUpToItsLimitsAndRefusedByNameBeyond(t *testing.T) {
	const many, years, milli = 1 << 30, int64(10 * 365 * 24 * time.Hour), int64(time.Millisecond)
	limits := map[string][2]int64{
		"max_sessions": {1, many}, "max_waiting": {0, many}, "max_per_visitor": {0, many}, "seed": {-1, math.MaxUint32},
		"playout_margin": {0, 10}, "resume_grace": {0, years}, "time_limit": {0, years}, "idle_limit": {0, years},
		"connect_timeout": {milli, years}, "silence_timeout": {milli, years}, "load_timeout": {milli, years},
		"start_timeout": {milli, years}, "step_timeout": {milli, years}, "max_step_failures": {1, many},
		"perf_log_every": {0, many}, "warmup_chunks": {-1, many}, "max_message_bytes": {1, many},
		"max_messages_per_second": {1, many}, "max_buffered_events": {1, many}, "max_frame_side": {1, many}, "max_chunk_frames": {1, 1 << 16},
	}
	for field := range reflect.TypeFor[session.Config]().Fields() {
		name := field.Tag.Get("yaml")
		if name == "input_policy" {
			continue
		}
		validate := func(value int64) error {
			config := session.DefaultConfig()
			reflect.ValueOf(&config).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(value).Convert(field.Type))
			return config.Validate()
		}
		least, most := limits[name][0], limits[name][1]
		if err := errors.Join(validate(least), validate(most)); err != nil {
			t.Error(err)
		}
		wantError(t, validate(least-1), name+" is ")
		wantError(t, validate(most+1), "it must be at most")
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	config, m := session.DefaultConfig(), newGrey()
	odd := config
	odd.InputPolicy, odd.PlayoutMargin = "psychic", math.NaN()
	for part, options := range map[string]session.Options{
		"Model is not set": {Config: config},
		"is not set":       {Config: config, Models: []model.Model{m, nil}},
		"both":             {Config: config, Model: m, Models: []model.Model{m}},
		"psychic":          {Config: odd, Model: m},
		"playout_margin":   {Config: odd, Model: m},
	} {
		_, err := session.NewManager(options)
		wantError(t, err, part)
	}
}

func TestAPolicyMayHaveCapitals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.InputPolicy = input.Policy("Rewind") })
		wantError(t, r.WaitReady(t.Context()), "rewind")
	})
}

func TestAManagerSaysWhatItKnowsBeforeDuringAndAfterItsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.load = func(context.Context) error { time.Sleep(time.Second); return nil }
		manager, err := session.NewManager(session.Options{Config: session.DefaultConfig(), Model: m, Random: iotest.ErrReader(errors.New("no entropy"))})
		if _, known := manager.Info(); err != nil || known || manager.Status() != (session.Status{Phase: session.Loading, Places: 1, Workers: 1}) {
			t.Fatalf("%v, %v, %+v", err, known, manager.Status())
		}
		ctx, stop := context.WithCancel(t.Context())
		go func() { _ = manager.Run(ctx) }()
		impatient, cancel := context.WithTimeout(ctx, 500*ms)
		defer cancel()
		if err := manager.WaitReady(impatient); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("during the load: %v", err)
		}
		if info, known := manager.Info(); !known || info.Name != "grey" {
			t.Errorf("during the load: %v", info)
		}
		wantError(t, manager.Run(ctx), "twice")
		if err := manager.WaitReady(ctx); err != nil {
			t.Fatal(err)
		}
		_, err = manager.Admit(session.Request{Transport: &client{}})
		wantError(t, err, "no entropy")
		_, err = manager.Admit(session.Request{Transport: &client{}, Seed: new(uint64(1 << 32))})
		wantError(t, err, "below 2^32")
		<-manager.Drain() // with nobody there
		<-manager.Drain()
		stop()
		synctest.Wait()
		if status := manager.Status(); status.Phase != session.Stopped || status.Detail != "the server has stopped" {
			t.Errorf("%+v", status)
		}
		wantError(t, manager.WaitReady(t.Context()), "the server has stopped")
	})
}

func TestWorkersThatDoNotSuitAreNamed(t *testing.T) {
	for part, spoil := range map[string]func(*grey){
		"the workers declare different models":      func(m *grey) { m.info.Frames++ },
		`2 workers of model "grey" can hold 2 each`: func(m *grey) { m.info.MaxRollouts = 2 },
		"worker 1: ": func(m *grey) { m.load = func(context.Context) error { return errors.New("no GPU") } },
	} {
		synctest.Test(t, func(t *testing.T) {
			odd := newGrey()
			spoil(odd)
			r := serveAll(t, []model.Model{newGrey(), odd}, func(c *session.Config) { c.MaxSessions = 5 })
			wantError(t, r.WaitReady(t.Context()), part)
			wantError(t, r.stop(), part)
		})
	}
}

func TestAWorkerThatComesBackChangedRestartsTheOthers(t *testing.T) {
	for changed, reason := range map[bool]string{false: "", true: "shutdown"} {
		synctest.Test(t, func(t *testing.T) {
			kept, lost := newGrey(), newGrey()
			r := serveAll(t, []model.Model{kept, lost}, nil)
			player := r.join(session.Request{})
			for _, m := range []*grey{kept, lost} {
				m.info.Description, m.info.MaxRollouts = "of no concern to a player", 4
				if changed {
					m.info.Name = "silver"
				}
			}
			lost.lost <- errors.New("killed")
			pass(5 * time.Second)
			info, _ := r.Info()
			if player.Reason() != reason || (len(kept.with("load")) == 2) != changed || info.Name != kept.info.Name || r.Status().WorkersReady != 2 {
				t.Errorf("changed: %v; got %q, %q, %q, %+v", changed, player.Reason(), kept.with("load"), info.Name, r.Status())
			}
		})
	}
}

func TestFilesThatCannotBeReadEndTheSessionAndOnlyTheLogSaysWhy(t *testing.T) {
	for _, takesOver := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			m := newGrey()
			m.info.StartInputs = []model.StartInput{{Name: "image", Kind: model.FileInput}}
			r := serve(t, m, nil)
			request := session.Request{
				Inputs: map[string]model.Value{"image": {File: &model.File{MediaType: "image/png"}}}, LoadFiles: func() error { return errors.New("disk on fire") },
			}
			first := &client{}
			if takesOver {
				first = r.join(session.Request{})
				request.Place = first.PlaceToken()
				r.refuses(session.Request{Place: request.Place, Inputs: map[string]model.Value{"sound": {}}}, session.ErrBadInputs)
			}
			c := r.join(request)
			<-c.Done()
			_ = r.stop()
			wantLines(t, append(first.with("error"), c.with("error")...), `{"type":"error","message":"the server could not read your files"}`)
			wantLines(t, append(c.with("hung up"), m.with("given")...), "hung up")
			if c.Reason() != "model_failed" || !strings.Contains(r.logs.String(), "disk on fire") {
				t.Errorf("ended with %q, and logged %s", c.Reason(), &r.logs)
			}
		})
	}
}

// stuckClient holds its session up in Send.
type stuckClient struct {
	client
	free chan struct{}
}

func (c *stuckClient) Send([]byte) { <-c.free }

func TestATransportIsHeldBackWhileItsSessionIsBehindAndFreedAtItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &stuckClient{free: make(chan struct{})}
		conn, err := serve(t, newGrey(), nil).Admit(session.Request{Transport: c})
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			conn.Message([]byte(`{"type":"disconnect"}`))
			for i := range 500 {
				conn.Message([]byte(`{"type":"heartbeat"}`))
				c.add("sent %d", i)
			}
		}()
		if synctest.Wait(); len(c.with("sent")) > 100 {
			t.Errorf("%d messages wait", len(c.with("sent")))
		}
		close(c.free)
		if synctest.Wait(); len(c.with("sent")) != 500 {
			t.Errorf("only %d calls returned", len(c.with("sent")))
		}
	})
}

// unreadable are frames that a model converts itself, and cannot.
type unreadable struct{}

func (unreadable) Len() int                          { return 8 }
func (unreadable) Size() (width, height int)         { return 2, 2 }
func (unreadable) ToI420(i int, _ *media.I420) error { return fmt.Errorf("frame %d is gone", i) }

func TestFramesThatCannotBeConvertedEndTheSessionWithTheFirstCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.step = func(context.Context, int) model.Chunk { return model.Chunk{Frames: unreadable{}} }
		c := serve(t, m, nil).join(session.Request{})
		pass(time.Second)
		wantLines(t, append(c.with(`"error"`), c.Reason()), `{"type":"error","message":"converting frames: frame 0 is gone"}`, "model_failed")
	})
}

func TestAFieldThatCannotBeSentIsWarnedOfOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.step = func(_ context.Context, index int) model.Chunk {
			chunk := frames(8)
			if index > 0 {
				chunk.Fields["loss"] = math.NaN()
			}
			return chunk
		}
		r := serve(t, m, nil)
		c := r.join(session.Request{})
		pass(3 * time.Second)
		_ = r.stop()
		if log := r.logs.String(); strings.Count(log, "left out of chunk_done") != 1 || !strings.Contains(log, `"field":"loss"`) || len(c.with("entropy")) < 5 {
			t.Errorf("sent %q, and logged %s", c.with("chunk_done"), log)
		}
	})
}
