package audit

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/models/pattern"
)

// Oracle knows what a model draws.
type Oracle interface {
	// Drawings returns one for each frame of a chunk, as the model hands it over.
	Drawings(chunk *model.Chunk) []Drawing
}

// Drawing is one frame as the model drew it.
type Drawing interface {
	// Check compares a picture of the right size with it. It returns the latest
	// keydown that the picture reflects: as claimed, unless the picture says.
	Check(picture *media.I420, exact bool, claimed uint32) (seq uint32, wrong error)
}

// PatternOracle draws the test picture again from each frame's stamp, so it
// shares neither layout detection nor conversion with the server.
type PatternOracle struct {
	size      media.Size
	reference *pattern.Reference
	// drawn holds each rollout's latest frames until they are handed over.
	drawn map[int][]stamped
	rgb   []byte
	want  *media.I420
}

// NewPatternOracle returns the oracle for the pattern model at one size.
func NewPatternOracle(size media.Size) *PatternOracle {
	return &PatternOracle{size: size, drawn: map[int][]stamped{}, reference: pattern.NewReference(size), want: media.NewI420(size.Width, size.Height)}
}

// Drew is the model's hook of that name.
func (o *PatternOracle) Drew(rollout int, stamps []pattern.Stamp) {
	all := make([]stamped, len(stamps))
	for i, stamp := range stamps {
		all[i] = stamped{o, stamp}
	}
	o.drawn[rollout] = all
}

// Drawings implements Oracle.
func (o *PatternOracle) Drawings(chunk *model.Chunk) []Drawing {
	rollout, _ := chunk.Fields["rollout"].(int)
	all := o.drawn[rollout]
	if delete(o.drawn, rollout); len(chunk.Tensor.Shape) == 0 {
		return nil
	}
	drawings := make([]Drawing, len(all))
	for i := range all {
		drawings[i] = &all[i]
	}
	return drawings
}

type stamped struct {
	*PatternOracle
	stamp pattern.Stamp
}

// minStampCell is the smallest cell of a stamp that survives the codec.
const minStampCell = 4

func (s *stamped) Check(picture *media.I420, exact bool, _ uint32) (uint32, error) {
	if exact {
		s.rgb = s.reference.Draw(s.rgb, s.stamp)
		convert(s.rgb, s.size, s.want)
		if !bytes.Equal(picture.Pix, s.want.Pix) {
			return 0, errors.New("its pixels differ from what the model drew")
		}
		return s.stamp.Seq, nil
	}
	if s.reference.StampCell() >= minStampCell {
		read, legible := s.reference.ReadStamp(picture)
		if !legible {
			return 0, errors.New("its stamp cannot be read")
		}
		if read.Digest, read.Beep = s.stamp.Digest, s.stamp.Beep; read != s.stamp {
			return read.Seq, fmt.Errorf("its stamp is %+v, and the model drew %+v", read, s.stamp)
		}
	}
	return s.stamp.Seq, s.reference.CheckColours(picture, s.stamp)
}

// convert turns packed RGB into I420 by the rules in package media's comment.
func convert(rgb []byte, size media.Size, dst *media.I420) {
	stride := 3 * size.Width
	for y := 0; y < dst.Height; y += 2 {
		top, bottom := rgb[y*stride:][:stride], rgb[min(y+1, size.Height-1)*stride:][:stride]
		upper, lower := dst.Y[y*dst.Width:], dst.Y[(y+1)*dst.Width:]
		u, v := dst.U[y/2*(dst.Width/2):], dst.V[y/2*(dst.Width/2):]
		for x := 0; x < dst.Width; x += 2 {
			left, right := 3*x, min(3*x+3, stride-3)
			p, q, s, t := (*pixel)(top[left:]), (*pixel)(top[right:]), (*pixel)(bottom[left:]), (*pixel)(bottom[right:])
			upper[x], upper[x+1], lower[x], lower[x+1] = p.luma(), q.luma(), s.luma(), t.luma()
			mean := func(channel int) int {
				return (int(p[channel]) + int(q[channel]) + int(s[channel]) + int(t[channel]) + 2) >> 2
			}
			r, g, b := mean(0), mean(1), mean(2)
			u[x/2], v[x/2] = byte((112*b-74*g-38*r+0x8080)>>8), byte((112*r-94*g-18*b+0x8080)>>8)
		}
	}
}

type pixel [3]byte

func (p *pixel) luma() byte { return byte((66*int(p[0]) + 129*int(p[1]) + 25*int(p[2]) + 0x1080) >> 8) }

// SnapshotOracle serves any model. It converts each frame as it is handed over,
// so it notices memory that the model reuses too soon.
type SnapshotOracle struct{}

// Drawings implements Oracle. The runtime refuses a chunk that it cannot read.
func (SnapshotOracle) Drawings(chunk *model.Chunk) []Drawing {
	frames := chunk.Frames
	if frames == nil {
		video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
		if err != nil {
			return nil
		}
		frames = video
	}
	picture, drawings := media.NewI420(frames.Size()), make([]Drawing, frames.Len())
	for i := range drawings {
		_ = frames.ToI420(i, picture) // the runtime meets the same error, and reports it
		drawings[i] = &snapshot{crc32.ChecksumIEEE(picture.Pix), thumbnailOf(picture)}
	}
	return drawings
}

type snapshot struct {
	sum       uint32
	thumbnail []byte
}

// thumbnailTolerance is how far a codec may move the mean of a sixteenth of a plane, in levels.
const thumbnailTolerance = 24

func (s *snapshot) Check(picture *media.I420, exact bool, claimed uint32) (uint32, error) {
	if exact && crc32.ChecksumIEEE(picture.Pix) != s.sum {
		return claimed, errors.New("its pixels differ from what the model handed over")
	}
	near := func(a, b byte) bool { return max(a, b)-min(a, b) <= thumbnailTolerance }
	if !exact && !slices.EqualFunc(thumbnailOf(picture), s.thumbnail, near) {
		return claimed, errors.New("its colours differ from what the model handed over")
	}
	return claimed, nil
}

// thumbnailOf returns the means of a grid of four by four over each plane.
func thumbnailOf(picture *media.I420) []byte {
	const side = 4
	var means []byte
	for i, plane := range [][]byte{picture.Y, picture.U, picture.V} {
		width := picture.Width >> min(i, 1)
		height := len(plane) / width
		var sums, counts [side * side]int
		for y := range height {
			for column := range side {
				cell, run := y*side/height*side+column, plane[y*width+column*width/side:y*width+(column+1)*width/side]
				sum := 0
				for _, level := range run {
					sum += int(level)
				}
				sums[cell], counts[cell] = sums[cell]+sum, counts[cell]+len(run)
			}
		}
		for cell, sum := range sums {
			means = append(means, byte(sum/max(counts[cell], 1)))
		}
	}
	return means
}
