package scripted

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
)

// Flaw is something wrong or unusual in the chunks that a step returns.
type Flaw string

// The flaws. The first three end a session, and so does LongSound from a model that declares no sound.
const (
	WideFrames Flaw = "wide_frames"
	TallFrames Flaw = "tall_frames"
	ManyFrames Flaw = "many_frames"
	// NaNPixels stand where the picture is black, as which they must show.
	NaNPixels  Flaw = "nan_pixels"
	ShortSound Flaw = "short_sound"
	LongSound  Flaw = "long_sound"
	// WildSound is too loud each way, and has NaN in it.
	WildSound Flaw = "wild_sound"
	// BadFields come with good ones, and with more stages than are kept.
	BadFields Flaw = "bad_fields"
	// BriefMemory has no Release, and is overwritten at the next call.
	BriefMemory Flaw = "brief_memory"
)

// The fields by which a chunk owns up to NaNPixels and to BadFields.
const (
	NaNField = "has_nan"
	BadField = "loss"
)

// blank are frames of any size that take no memory.
type blank struct{ count, width, height int }

func (b blank) Len() int                    { return b.count }
func (b blank) Size() (width, height int)   { return b.width, b.height }
func (blank) ToI420(int, *media.I420) error { return nil }

// spoil gives a chunk its fault's flaw. It writes to none of the model's memory.
func (t *turn) spoil(chunk model.Chunk) model.Chunk {
	info := &t.model.info
	setField := func(name string, value any) {
		chunk.Fields = maps.Collect(maps.All(chunk.Fields))
		chunk.Fields[name] = value
	}
	switch t.fault.Returns {
	case WideFrames:
		chunk.Frames, chunk.Layout = nil, tensor.THWC
		chunk.Tensor = tensor.Tensor{DType: tensor.Uint8, Shape: []int{1, info.Height, info.Width + 1, 3}, Data: make([]byte, info.Height*(info.Width+1)*3)}
	case TallFrames:
		chunk.Frames = blank{1, info.Width, info.Height + 1}
	case ManyFrames:
		chunk.Frames = blank{math.MaxUint16 + 2, info.Width, info.Height}
	case NaNPixels:
		if blackToNaN(&chunk) {
			setField(NaNField, true)
		}
	case ShortSound:
		chunk.Audio = chunk.Audio[:len(chunk.Audio)*2/3]
	case LongSound:
		chunk.Audio = slices.Clone(chunk.Audio)
		for i := range 1 + info.Audio.Channels*info.Audio.Rate/32 {
			chunk.Audio = append(chunk.Audio, float32(1+i%97)/1000)
		}
	case WildSound:
		chunk.Audio = make([]float32, len(chunk.Audio))
		for i := range chunk.Audio {
			chunk.Audio[i] = [...]float32{3, float32(math.NaN()), -1.5, 1, float32(math.Inf(-1))}[i%5]
		}
	case BadFields:
		setField(BadField, math.NaN())
		setField("fps", "not the model's to say")
		setField("entropy", 0.25)
		chunk.Stages = nil
		for i := range 40 {
			chunk.Stages = append(chunk.Stages, model.Stage{Name: fmt.Sprint("layer", i), Took: time.Duration(i) * time.Millisecond})
		}
	case BriefMemory:
		if chunk.Frames == nil {
			chunk.Tensor.Shape, chunk.Tensor.Data = slices.Clone(chunk.Tensor.Shape), bytes.Clone(chunk.Tensor.Data)
			release(&chunk)
			chunk.Release, t.brief = nil, append(t.brief, chunk.Tensor.Data)
		}
	}
	if t.fault.Garbled {
		chunk.Frames, chunk.Tensor = nil, tensor.Tensor{DType: tensor.Uint8, Shape: []int{1}, Data: []byte{0}}
	}
	return chunk
}

// blackToNaN reports whether it found a float that shows as black.
func blackToNaN(chunk *model.Chunk) (found bool) {
	video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
	dtype := chunk.Tensor.DType
	if err != nil || chunk.Frames != nil || dtype == tensor.Uint8 {
		return false
	}
	black, white := video.Geometry().Bounds()
	chunk.Tensor.Data = bytes.Clone(chunk.Tensor.Data)
	for sample := range slices.Chunk(chunk.Tensor.Data, dtype.Size()) {
		if len(sample) == dtype.Size() && dtype.Load(sample) < black+(white-black)/300 {
			found = copy(sample, "\xff\xff\xff\xff") > 0
		}
	}
	return found
}
