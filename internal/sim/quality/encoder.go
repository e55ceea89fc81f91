package quality

import (
	"fmt"
	"math"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/codec/decode"
)

const (
	// The encoder may spend too little at finest, and too much at coarsest. It refines by maxRefinement a frame.
	finest, coarsest, maxRefinement = 14, 51, 2
	// A keyframe takes from leastKeyframe to mostKeyframe frames' budgets, and within repayFrames all but leftUnpaid is paid back.
	leastKeyframe, mostKeyframe, repayFrames = 1.1, 6, 32
	leftUnpaid                               = 0.9
	// mostDrift, in frames' budgets, bounds the sum of all that was spent over or under them.
	mostDrift = 5
	// A spell ends after longestSpell frames, or at a frame of surprise budgets.
	longestSpell, surprise = 128, 2.5
	// decodedPixels is how much of each stream is decoded and compared with its source.
	decodedPixels = 500_000
)

// encoderTap is a server that lets its video encoders be wrapped.
type encoderTap interface {
	WrapEncoders(func(codec.Encoder, codec.Config) codec.Encoder)
}

// watchedEncoder holds one stream to its bitrate, and to the pictures that went in.
type watchedEncoder struct {
	codec.Encoder
	monitor   *Monitor
	slices    sliceReader
	isPattern bool
	// budget is in bytes a frame.
	budget float64
	frames int
	// quantizer is the latest frame's, and roughest the highest since a keyframe.
	quantizer, roughest int
	refining            bool
	spell               spell
	decoder             *decode.Decoder
}

// spell is a run of frames in which the encoder was free to meet its budget.
type spell struct {
	frames        int
	budget, drift float64
	// keyframe is the size of the one that began it, in budgets.
	keyframe float64
	repaid   bool
}

func (m *Monitor) watchEncoder(inner codec.Encoder, config codec.Config) codec.Encoder {
	return &watchedEncoder{Encoder: inner, monitor: m, isPattern: m.audit.Info().Name == "pattern", budget: float64(config.Bitrate) / 8 / config.FPS}
}

func (e *watchedEncoder) broke(floor, format string, args ...any) {
	e.monitor.audit.Broke(floor, "frame %d of an encoder %s", e.frames, fmt.Sprintf(format, args...))
}

func (e *watchedEncoder) SetRate(bitrate int, fps float64) {
	e.budget = float64(bitrate) / 8 / fps
	e.Encoder.SetRate(bitrate, fps)
}

func (e *watchedEncoder) Encode(picture *media.I420, keyframe bool) (codec.Frame, error) {
	frame, err := e.Encoder.Encode(picture, keyframe)
	if err != nil {
		return frame, err
	}
	e.monitor.locked(func() { e.monitor.totals.encode(frame) })
	quantizer, err := e.slices.quantizer(frame.Data)
	switch {
	case err != nil:
		e.broke(Picture, "cannot be read: %v", err)
	case quantizer < finest || !frame.Keyframe && quantizer < e.quantizer-maxRefinement:
		e.broke(Bitrate, "has the quantizer %d, after %d", quantizer, e.quantizer)
	}
	e.refining = !frame.Keyframe && quantizer == e.quantizer-maxRefinement
	if e.quantizer, e.roughest = quantizer, max(e.roughest, quantizer); frame.Keyframe {
		e.roughest = quantizer
	}
	if e.isPattern { // how well a size can be foreseen depends on the picture
		e.checkSpending(float64(len(frame.Data)), frame.Keyframe, len(picture.Y))
		e.checkPicture(picture, frame.Data)
	}
	e.frames++
	return frame, nil
}

func (e *watchedEncoder) checkSpending(size float64, keyframe bool, pixels int) {
	s, budgets := &e.spell, size/e.budget
	if keyframe && (budgets > mostKeyframe && e.quantizer < coarsest || budgets < leastKeyframe && e.quantizer > finest && pixels >= texturedPixels) {
		e.broke(Bitrate, "is a keyframe of %.1f frames' budgets, at the quantizer %d", budgets, e.quantizer)
	}
	free := e.quantizer > finest && e.quantizer < coarsest && (!e.refining || s.drift > -1)
	// No encoder foresees a sudden change of picture, and it saves up little of what it leaves unspent.
	surprised := budgets > surprise && !keyframe
	if keyframe || !free || surprised || s.frames == longestSpell || math.Abs(math.Log2(e.budget/s.budget)) > 0.5 {
		if *s = (spell{budget: e.budget}); keyframe && free {
			s.keyframe = budgets
		} else {
			return
		}
	}
	s.frames, s.drift = s.frames+1, s.drift+budgets-1
	s.repaid = s.repaid || s.drift < leftUnpaid
	if s.keyframe > 0 && s.frames == repayFrames && pixels >= texturedPixels && math.Abs(e.budget/s.budget-1) < 0.1 {
		if markRepaid.Hit(); !s.repaid {
			e.broke(Bitrate, "is still %.1f frames' budgets over its bitrate, after a keyframe of %.1f", s.drift, s.keyframe)
		}
	}
	if math.Abs(s.drift) > mostDrift && s.frames > repayFrames {
		e.broke(Bitrate, "is %.1f frames' budgets from its bitrate, after %d frames", s.drift, s.frames)
	}
}

func (e *watchedEncoder) checkPicture(source *media.I420, data []byte) {
	const mostFrames = 16
	if e.frames >= mostFrames || e.frames*len(source.Y) > decodedPixels {
		e.closeDecoder()
		return
	}
	var err error
	var decoded *media.I420
	if e.decoder == nil {
		e.decoder, err = decode.New()
	}
	if err == nil {
		decoded, err = e.decoder.Decode(data)
	}
	if err != nil {
		e.broke(Picture, "cannot be decoded: %v", err)
		return
	}
	// A quantizer's step is 1 at 4, and doubles with each 6. Blocks that are skipped err more than rounding alone.
	step := math.Exp2(float64(e.roughest-4) / 6)
	if got, floor := psnr(decoded, source), 20*math.Log10(255/(0.7*step)); got < floor {
		e.broke(Picture, "decodes to a PSNR of %.1f dB, and the quantizer %d allows %.1f", got, e.roughest, floor)
	}
}

// psnr is in decibels over all planes, and 0 for pictures of different sizes. It leaves out the third pixel
// from a macroblock's edge: H.264's deblocking filter mixes a quarter of the fourth into that, at any quantizer.
func psnr(a, b *media.I420) float64 {
	if a.Width != b.Width || a.Height != b.Height {
		return 0
	}
	third := func(place int) bool { return place%16 == 2 || place%16 == 13 }
	sum, count := 0, 0
	for i, level := range a.Pix {
		if i >= len(a.Y) || !third(i%a.Width) && !third(i/a.Width) {
			off := int(level) - int(b.Pix[i])
			sum, count = sum+off*off, count+1
		}
	}
	return 10 * math.Log10(255*255*float64(count)/float64(sum))
}

func (e *watchedEncoder) closeDecoder() {
	if e.decoder != nil {
		e.decoder.Close()
	}
}

func (e *watchedEncoder) Close() {
	e.closeDecoder()
	e.Encoder.Close()
}
