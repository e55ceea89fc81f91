package mp4

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	iso "github.com/abema/go-mp4"

	"github.com/worldtick/worldtick/internal/stream/codec"
)

// These are types of NAL unit.
const (
	sequenceParameters = 7
	pictureParameters  = 8
)

// track writes samples as they come, and the index that describes them at the end.
type track struct {
	out *iso.Writer
	// offset is where the first sample lies.
	offset uint64
	// parameters holds the stream's first unit of each of the two types above.
	parameters map[byte][]byte
	sizes      []uint32
	keyframes  []uint32
	durations  []iso.SttsEntry
	// latest is the time of the latest sample, in ticks.
	latest int64
	sample []byte
}

func newTrack(file io.WriteSeeker) (*track, error) {
	out := iso.NewWriter(file)
	if err := fileType().write(out); err != nil {
		return nil, err
	}
	// The long header lets the samples pass 4 GiB.
	samples, err := out.StartBox(&iso.BoxInfo{Type: iso.BoxTypeMdat(), HeaderSize: iso.LargeHeaderSize})
	if err != nil {
		return nil, err
	}
	return &track{out: out, offset: samples.Offset + samples.HeaderSize, parameters: map[byte][]byte{}}, nil
}

func (t *track) add(frame codec.Frame, ticks int64) error {
	if len(t.sizes) > 0 {
		if err := t.endSample(ticks); err != nil {
			return err
		}
	}
	t.pack(frame.Data)
	t.sizes = append(t.sizes, uint32(len(t.sample)))
	if frame.Keyframe {
		t.keyframes = append(t.keyframes, uint32(len(t.sizes)))
	}
	_, err := t.out.Write(t.sample)
	return err
}

// pack makes a sample of a frame's units, with their lengths in place of start codes.
func (t *track) pack(frame []byte) {
	t.sample = t.sample[:0]
	for unit := range bytes.SplitSeq(frame, []byte{0, 0, 1}) {
		if unit = bytes.TrimRight(unit, "\x00"); len(unit) > 0 && !t.keepInIndex(unit) {
			t.sample = append(binary.BigEndian.AppendUint32(t.sample, uint32(len(unit))), unit...)
		}
	}
}

// keepInIndex reports whether a unit is a parameter set that the index holds.
func (t *track) keepInIndex(unit []byte) bool {
	kind := unit[0] & 0x1f
	if kind != sequenceParameters && kind != pictureParameters {
		return false
	}
	if t.parameters[kind] == nil {
		t.parameters[kind] = bytes.Clone(unit)
	}
	return bytes.Equal(t.parameters[kind], unit)
}

// endSample gives the latest sample its duration. Players drop a sample with
// none, so it gets one tick, which the next one pays back.
func (t *track) endSample(ticks int64) error {
	length := max(ticks-t.latest, 1)
	if length > math.MaxInt32 {
		return errors.New("a frame lasts longer than the six hours that the format allows")
	}
	t.latest += length
	if last := len(t.durations) - 1; last >= 0 && t.durations[last].SampleDelta == uint32(length) {
		t.durations[last].SampleCount++
	} else {
		t.durations = append(t.durations, iso.SttsEntry{SampleCount: 1, SampleDelta: uint32(length)})
	}
	return nil
}

func (t *track) finish(width, height int, ticks int64) error {
	if err := t.endSample(ticks); err != nil {
		return err
	}
	if _, err := t.out.EndBox(); err != nil {
		return err
	}
	return t.index(width, height).write(t.out)
}
