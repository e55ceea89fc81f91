package mp4

import (
	"bufio"
	"errors"

	iso "github.com/abema/go-mp4"

	"github.com/worldtick/worldtick/core/timeline"
)

// one is 1.0 in the format's fixed point.
const one = 1 << 16

var (
	identity = [9]int32{one, 0, 0, 0, one, 0, 0, 0, 1 << 30}
	// longTimes is the version of a box whose durations have 64 bits.
	longTimes = iso.FullBox{Version: 1}
)

// box is a node of the file's tree.
type box struct {
	payload  iso.IImmutableBox
	children []box
}

func node(payload iso.IImmutableBox, children ...box) box { return box{payload, children} }

func (b box) write(out *iso.Writer) error {
	if _, err := out.StartBox(&iso.BoxInfo{Type: b.payload.GetType()}); err != nil {
		return err
	}
	// Marshal writes a byte at a time.
	buffered := bufio.NewWriter(out)
	_, err := iso.Marshal(buffered, b.payload, iso.Context{})
	if err := errors.Join(err, buffered.Flush()); err != nil {
		return err
	}
	for _, child := range b.children {
		if err := child.write(out); err != nil {
			return err
		}
	}
	_, err = out.EndBox()
	return err
}

func fileType() box {
	return node(&iso.Ftyp{MajorBrand: iso.BrandISOM(), CompatibleBrands: []iso.CompatibleBrandElem{
		{CompatibleBrand: iso.BrandISOM()}, {CompatibleBrand: iso.BrandAVC1()}, {CompatibleBrand: iso.BrandMP41()},
	}})
}

// index describes a movie with one video track.
func (t *track) index(width, height int) box {
	const (
		enabledInMovie = 3
		selfContained  = 1
	)
	duration := uint64(t.latest)
	return node(&iso.Moov{},
		node(&iso.Mvhd{
			FullBox: longTimes, Timescale: timeline.TicksPerSecond, DurationV1: duration,
			Rate: one, Matrix: identity, NextTrackID: 2,
		}),
		node(&iso.Trak{},
			node(&iso.Tkhd{
				FullBox: iso.FullBox{Version: 1, Flags: [3]byte{2: enabledInMovie}}, TrackID: 1, DurationV1: duration,
				Matrix: identity, Width: uint32(width) * one, Height: uint32(height) * one,
			}),
			node(&iso.Mdia{},
				node(&iso.Mdhd{
					FullBox: longTimes, Timescale: timeline.TicksPerSecond, DurationV1: duration,
					Language: [3]byte{'u' - 0x60, 'n' - 0x60, 'd' - 0x60},
				}),
				node(&iso.Hdlr{HandlerType: [4]byte{'v', 'i', 'd', 'e'}, Name: "worldtick"}),
				node(&iso.Minf{},
					node(&iso.Vmhd{FullBox: iso.FullBox{Flags: [3]byte{2: 1}}}),
					node(&iso.Dinf{}, node(&iso.Dref{EntryCount: 1},
						node(&iso.Url{FullBox: iso.FullBox{Flags: [3]byte{2: selfContained}}}))),
					t.sampleTable(width, height)))))
}

// sampleTable puts all samples in one run.
func (t *track) sampleTable(width, height int) box {
	count := uint32(len(t.sizes))
	return node(&iso.Stbl{},
		node(&iso.Stsd{EntryCount: 1}, t.codecDescription(width, height)),
		node(&iso.Stts{EntryCount: uint32(len(t.durations)), Entries: t.durations}),
		node(&iso.Stss{EntryCount: uint32(len(t.keyframes)), SampleNumber: t.keyframes}),
		node(&iso.Stsc{EntryCount: 1, Entries: []iso.StscEntry{{FirstChunk: 1, SamplesPerChunk: count, SampleDescriptionIndex: 1}}}),
		node(&iso.Stsz{SampleCount: count, EntrySize: t.sizes}),
		node(&iso.Co64{EntryCount: 1, ChunkOffset: []uint64{t.offset}}))
}

func (t *track) codecDescription(width, height int) box {
	sequence, picture := t.parameters[sequenceParameters], t.parameters[pictureParameters]
	return node(
		&iso.VisualSampleEntry{
			SampleEntry: iso.SampleEntry{AnyTypeBox: iso.AnyTypeBox{Type: iso.BoxTypeAvc1()}, DataReferenceIndex: 1},
			Width:       uint16(width), Height: uint16(height),
			Horizresolution: 72 * one, Vertresolution: 72 * one, FrameCount: 1, Depth: 24, PreDefined3: -1,
		},
		node(&iso.AVCDecoderConfiguration{
			AnyTypeBox: iso.AnyTypeBox{Type: iso.BoxTypeAvcC()}, ConfigurationVersion: 1,
			Profile: sequence[1], ProfileCompatibility: sequence[2], Level: sequence[3], LengthSizeMinusOne: 3,
			NumOfSequenceParameterSets: 1,
			SequenceParameterSets:      []iso.AVCParameterSet{{Length: uint16(len(sequence)), NALUnit: sequence}},
			NumOfPictureParameterSets:  1,
			PictureParameterSets:       []iso.AVCParameterSet{{Length: uint16(len(picture)), NALUnit: picture}},
		}))
}
