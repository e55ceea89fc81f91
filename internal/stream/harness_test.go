package stream

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

var errBroken = errors.New("broken")

// rig is a Hub on virtual time, with an encoder that only takes notes.
type rig struct {
	*Hub
	info                      *model.Info
	encodeTime                time.Duration
	failsToOpen, failsToWrite bool
	bitrate, open, held       atomic.Int64
}

func virtually(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{info: &model.Info{Width: 400, Height: 200, Rate: timeline.FPS(10)}}
		r.Hub = NewHub(Config{MinBitrate: 1e5, StartBitrate: 1e6, MaxBitrate: 4e6, KeyframeInterval: time.Second / 2, MaxSpectators: 2}, Options{
			Logger: slog.New(slog.DiscardHandler), Info: func() (*model.Info, bool) { return r.info, r.info != nil },
			NewEncoder: func(codec.Config) (codec.Encoder, error) {
				if r.failsToOpen {
					return nil, errBroken
				}
				r.open.Add(1)
				return &fakeEncoder{rig: r}, nil
			},
		})
		test(r)
		if r.Close(); r.open.Load() != 0 || r.held.Load() != 0 || r.Enter() {
			t.Errorf("after Close, %d encoders are open and %d pictures held, or the hub is still open", r.open.Load(), r.held.Load())
		}
	})
}

type fakeEncoder struct {
	*rig
	started bool
}

func (e *fakeEncoder) SetRate(bitrate int, _ float64) { e.bitrate.Store(int64(bitrate)) }
func (e *fakeEncoder) Close()                         { e.open.Add(-1) }

func (e *fakeEncoder) Encode(_ *media.I420, keyframe bool) (codec.Frame, error) {
	if time.Sleep(e.encodeTime); e.failsToWrite {
		return codec.Frame{}, errBroken
	}
	keyframe, e.started = keyframe || !e.started, true
	return codec.Frame{Data: []byte{1}, Keyframe: keyframe}, nil
}

type owner struct {
	number int
	done   chan struct{}
}

func (owner) Opened()                 {}
func (owner) Message([]byte)          {}
func (owner) Lost()                   {}
func (o owner) Session() int          { return o.number }
func (o owner) Done() <-chan struct{} { return o.done }
func (owner) Reason() string          { return "" }

// start returns a session's stream, with a player.
func (r *rig) start(number int) (*Stream, *screen) {
	s, player := r.Of(owner{number, make(chan struct{})}), &screen{target: 1e6}
	s.SetPlayer(player)
	return s, player
}

type picture struct {
	*rig
	err error
}

func (p picture) I420() (*media.I420, error) { return media.NewI420(400, 200), p.err }
func (p picture) Release()                   { p.held.Add(-1) }

// Audio is a sawtooth, which takes all the bits that it is given.
func (picture) Audio() []float32 {
	samples := make([]float32, 800)
	for i := range samples {
		samples[i] = float32(i%37) / 50
	}
	return samples
}

// play pushes the frames of those numbers, and lets a frame's time pass after each.
func (r *rig) play(s *Stream, from, to int) {
	for number := from; number < to; number++ {
		r.push(s, number, nil)
		time.Sleep(100 * time.Millisecond)
		synctest.Wait()
	}
}

func (r *rig) push(s *Stream, number int, err error) bool {
	r.held.Add(1)
	defer synctest.Wait()
	return s.Push(session.Frame{RTP: uint32(9000 * number), Picture: picture{r, err}})
}

// screen notes each frame by its number, with a K if it is a keyframe.
type screen struct {
	lossless, wants, first, congested, gone bool
	target, soundBytes                      int
	frames                                  string
	sounds                                  []int64
	failure                                 error
}

func (s *screen) Lossless() bool              { return s.lossless }
func (s *screen) WantsKeyframe() (bool, bool) { return s.wants, s.first }
func (s *screen) Target() int                 { return s.target }
func (s *screen) Congested() bool             { return s.congested }
func (s *screen) Gone() bool                  { return s.gone }
func (s *screen) Fail(err error)              { s.failure = err }
func (s *screen) Stats() LinkStats            { return LinkStats{Target: s.target} }

func (s *screen) SendSound(packet sound.Packet) {
	s.sounds, s.soundBytes = append(s.sounds, packet.Ticks/9000), s.soundBytes+len(packet.Data)
}

func (s *screen) SendFrame(frame *Frame) {
	s.frames += fmt.Sprint(frame.Ticks/9000, map[bool]string{true: "K ", false: " "}[frame.Keyframe])
}
