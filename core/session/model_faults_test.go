package session_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

// brittle is a converter that panics at the key w.
type brittle struct{}

func (brittle) Role() input.Role { return input.Role{From: input.Keyboard, Gives: input.Driving} }

func (brittle) Convert(sample *input.Sample) (input.Value, bool) {
	if slices.Contains(sample.Down, "w") {
		panic("boom")
	}
	return input.Value{}, false
}

func TestAConvertersPanicEndsOnlyItsSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.info.Input.Needs = []input.Need{input.Driving}
		m.info.Input.Converters = []func() input.Converter{func() input.Converter { return brittle{} }}
		r := serve(t, m, func(c *session.Config) { c.MaxSessions = 2 })
		unlucky, other := r.join(session.Request{}), r.join(session.Request{})
		unlucky.Message([]byte(`{"type":"action","event":"keydown","key":"w"}`))
		pass(5 * time.Second)
		if unlucky.Reason() != "model_failed" || len(unlucky.with("converter panicked")) != 1 {
			t.Errorf("it ended with %q after %q", unlucky.Reason(), unlucky.with("error"))
		}
		if shown := len(other.with("picture")); other.Reason() != "" || shown < 4*16 {
			t.Errorf("the other player got %d frames, and the ending %q", shown, other.Reason())
		}
	})
}

func TestALateCompileIsToldOfWarmupChunks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.step = func(ctx context.Context, _ int) model.Chunk { <-ctx.Done(); return frames(8) }
		c := serve(t, m, nil).join(session.Request{})
		if pass(time.Minute); len(c.with("warmup_chunks")) != 1 {
			t.Errorf("%q", c.with("error"))
		}
	})
}
