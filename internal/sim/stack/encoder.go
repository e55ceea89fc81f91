package stack

import (
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

// WrapEncoders puts a wrapper around each video encoder that the server makes from now on.
func (s *full) WrapEncoders(wrap func(codec.Encoder, codec.Config) codec.Encoder) {
	s.wrapEncoder = wrap
}

// takingTurns returns the real encoder, made to wait until all else is at rest.
// During a call into C other goroutines would run, for as long as it took.
func (s *full) takingTurns(encodeTime time.Duration) codec.Factory {
	l := s.loop
	var made atomic.Uint64
	return func(config codec.Config) (codec.Encoder, error) {
		l.Park(encoderLanes)
		inner, err := codec.NewH264(config)
		if err != nil {
			return nil, err
		}
		if s.wrapEncoder != nil {
			inner = s.wrapEncoder(inner, config)
		}
		return &patientEncoder{inner, l, encoderLanes + loop.Lane(made.Add(1)), encodeTime}, nil
	}
}

type patientEncoder struct {
	codec.Encoder
	loop  *loop.Loop
	lane  loop.Lane
	takes time.Duration
}

func (e *patientEncoder) Encode(picture *media.I420, keyframe bool) (codec.Frame, error) {
	time.Sleep(e.takes)
	e.loop.Park(e.lane)
	return e.Encoder.Encode(picture, keyframe)
}
