package session_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

// slowFrames are eight frames on a device, the last of which takes time to read.
type slowFrames struct {
	took time.Duration
	err  error
}

func (slowFrames) Len() int                  { return 8 }
func (slowFrames) Size() (width, height int) { return 2, 2 }

func (f slowFrames) ToI420(index int, _ *media.I420) error {
	if index < 7 {
		return nil
	}
	time.Sleep(f.took)
	return f.err
}

func lending(frames slowFrames) *grey {
	m := newGrey()
	m.step = func(_ context.Context, index int) model.Chunk {
		if index > 0 {
			frames = slowFrames{}
		}
		return model.Chunk{Frames: frames, Release: func() { m.add("release %d", index) }}
	}
	return m
}

func TestAModelIsNeitherReloadedNorClosedWhileItsFramesAreBeingRead(t *testing.T) {
	for next, end := range map[string]func(*rig){"load": (*rig).Reload, "unload": func(r *rig) { _ = r.stop() }} {
		synctest.Test(t, func(t *testing.T) {
			m := lending(slowFrames{took: time.Second})
			r := serve(t, m, nil)
			r.join(session.Request{})
			pass(200 * ms)
			end(r)
			pass(2 * time.Second)
			wantLines(t, m.with(""), "load", "start 1", "step 1", "close 1", "release 0", next)
		})
	}
}

func TestAModelThatIsLostWhileItsFramesAreReadIsRestartedAndGetsThemAllBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := lending(slowFrames{420 * ms, fmt.Errorf("a secret: %w", model.ErrLost)}) // during the second step
		c := serve(t, m, nil).join(session.Request{})
		pass(2 * time.Second)
		wantLines(t, c.with(`"error"`), `{"type":"error","message":"`+model.ErrLost.Error()+`"}`)
		wantLines(t, m.with(""), "load", "start 1", "step 1", "step 1", "release 0", "release 1", "close 1", "load")
	})
}
