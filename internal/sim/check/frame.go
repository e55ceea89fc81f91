package check

import (
	"bytes"
	"slices"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
)

const (
	// sampleStride thins the frames of a long run. It is prime, so that it meets every column.
	sampleStride = 61
	// rangeSlack is the share of the range by which rounding may take a value outside it.
	rangeSlack = 2.0 / 255
	blackLuma  = 16
)

// frame is a picture as players get it, in I420: all of it, or a sample of its bytes.
type frame struct {
	bytes   []byte
	sampled bool
}

func (f frame) thinned() frame {
	if f.sampled {
		return f
	}
	sample := make([]byte, 0, len(f.bytes)/sampleStride+1)
	for i := 0; i < len(f.bytes); i += sampleStride {
		sample = append(sample, f.bytes[i])
	}
	return frame{sample, true}
}

// distance returns the most levels by which two frames differ anywhere.
func distance(a, b frame) (most int) {
	if a.sampled != b.sampled {
		a, b = a.thinned(), b.thinned()
	}
	if bytes.Equal(a.bytes, b.bytes) {
		return 0
	}
	for i, level := range a.bytes {
		most = max(most, int(max(level, b.bytes[i])-min(level, b.bytes[i])))
	}
	return most
}

func (f frame) isBlack() bool {
	luma := f.bytes[:len(f.bytes)*2/3]
	return len(luma) == 0 || slices.Max(luma) <= blackLuma
}

// take hashes a chunk's frames, and with checks holds them to their range and keeps them.
func (r *Recorder) take(rollout *record, c *call, chunk *model.Chunk) {
	if rollout.start.Session == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	frames := chunk.Frames
	if frames == nil {
		video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
		if err != nil {
			return // There are none, or the runtime refuses them and says why.
		}
		if frames = video; r.options != nil && video.Len() > 0 {
			r.checkValues(chunk, video, rollout, c)
		}
	}
	if chunk.Frames != nil && r.options != nil && media.NotFinite(frames) {
		r.failNotFinite(rollout, c)
	}
	if width, height := frames.Size(); width != r.info.Width || height != r.info.Height {
		r.fail(Errors, "%v of %v made frames of %dx%d, and the model declares %dx%d", c, rollout, width, height, r.info.Width, r.info.Height)
		return
	}
	if r.picture == nil {
		r.picture = media.NewI420(frames.Size())
	}
	for i := range frames.Len() {
		if frames.ToI420(i, r.picture) != nil {
			return // The runtime meets the same error.
		}
		if rollout.sum.Write(r.picture.Pix); r.options == nil {
			continue
		}
		if r.room -= len(r.picture.Pix); r.room >= 0 {
			c.frames = append(c.frames, frame{bytes: bytes.Clone(r.picture.Pix)})
		} else {
			c.frames = append(c.frames, frame{bytes: r.picture.Pix}.thinned())
		}
	}
}

func (r *Recorder) checkValues(chunk *model.Chunk, video *media.Video, rollout *record, c *call) {
	black, white := video.Geometry().Bounds()
	slack := (white - black) * rangeSlack
	if surelyWithin(chunk.Tensor, black-slack, white+slack) {
		return
	}
	low, high, finite := video.Extent()
	if !finite {
		r.failNotFinite(rollout, c)
		return
	}
	if low < black-slack || high > white+slack {
		cause := "the output is not clamped, or a value drifts with each chunk"
		if c.step.Index == 0 {
			cause = "the output is not clamped, or the model must declare another range"
		}
		r.fail(Range, "%v of %v made values from %.4g to %.4g, and the declared range is %v to %v\nLikely cause: %s.",
			c, rollout, low, high, black, white, cause)
	}
}

func (r *Recorder) failNotFinite(rollout *record, c *call) {
	r.fail(Finite, "%v of %v made NaN or infinity, which a player sees as black or white\n"+
		"Likely cause: a division by zero, or a value that grows with each chunk until it overflows.", c, rollout)
}
