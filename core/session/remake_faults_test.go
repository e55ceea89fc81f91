package session_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
)

// clonedBrittle is a brittle converter that the rewind policy takes.
type clonedBrittle struct{ brittle }

func (c clonedBrittle) Clone() input.Converter { return c }

func TestAConvertersPanicInARemakeEndsTheSessionAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newLamp(16, 12, 50*ms)
		m.info.InputPolicy, m.info.Input.Needs = input.Rewind, []input.Need{input.Driving}
		m.info.Input.Converters = []func() input.Converter{func() input.Converter { return clonedBrittle{} }}
		s := serve(t, m, nil).watch()
		pass(time.Second)
		s.Message([]byte(`{"type":"action","event":"keydown","key":"w"}`))
		if synctest.Wait(); s.Reason() != "model_failed" || len(s.with("converter panicked")) != 1 {
			t.Errorf("it ended with %q after %q", s.Reason(), s.with("error"))
		}
	})
}
