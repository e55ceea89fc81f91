package mp4

import (
	"bufio"
	"errors"
	"io"
	"math"
	"os"

	"github.com/bluenviron/mediacommon/v2/pkg/formats/fmp4"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/pmp4"
)

// maxPlainBytes leaves room for the index within the 4 GiB that the muxer's
// offsets reach. A larger file is written in fragments.
var maxPlainBytes int64 = 4<<30 - 256<<20

// spool holds the samples until the index, which goes ahead of them, is known.
type spool struct {
	file *os.File
	size int64
}

func (s *spool) keep(payload []byte) (*pmp4.Sample, error) {
	offset, size := s.size, len(payload)
	s.size += int64(size)
	_, err := s.file.Write(payload)
	return &pmp4.Sample{PayloadSize: uint32(size), GetPayload: func() ([]byte, error) {
		payload := make([]byte, size)
		_, err := s.file.ReadAt(payload, offset)
		return payload, err
	}}, err
}

// track is the index of the video or the sound.
type track struct {
	pmp4.Track
	// latest is when the latest sample begins, in the track's time scale.
	latest int64
}

// add ends the sample before at this one's time.
func (t *track) add(sample *pmp4.Sample, at int64) error {
	err := t.end(at)
	t.Samples = append(t.Samples, sample)
	return err
}

// end gives the latest sample its duration. Players drop a sample with none,
// so it gets one tick, which the next one pays back.
func (t *track) end(at int64) error {
	if len(t.Samples) == 0 {
		return nil
	}
	length := max(at-t.latest, 1)
	if length > math.MaxInt32 {
		return errors.New("a frame lasts longer than the six hours that the format allows")
	}
	t.latest += length
	t.Samples[len(t.Samples)-1].Duration = uint32(length)
	return nil
}

func writePlain(out io.Writer, tracks []*track) error {
	var presentation pmp4.Presentation
	for _, t := range tracks {
		presentation.Tracks = append(presentation.Tracks, &t.Track)
	}
	buffered := bufio.NewWriterSize(out, 1<<20)
	return errors.Join(presentation.Marshal(buffered), buffered.Flush())
}

// writeFragments makes a fragment of each keyframe of the first track, and of all that plays until the next.
func writeFragments(out io.WriteSeeker, tracks []*track) error {
	var header fmp4.Init
	for _, t := range tracks {
		header.Tracks = append(header.Tracks, &fmp4.InitTrack{ID: t.ID, TimeScale: t.TimeScale, Codec: t.Codec})
	}
	if err := header.Marshal(out); err != nil {
		return err
	}
	video, times := tracks[0], make([]uint64, len(tracks))
	for number := uint32(1); len(video.Samples) > 0; number++ {
		part, until := fmp4.Part{SequenceNumber: number}, times[0]
		for i, sample := range video.Samples {
			if i > 0 && !sample.IsNonSyncSample {
				break
			}
			until += uint64(sample.Duration)
		}
		for i, t := range tracks {
			piece := &fmp4.PartTrack{ID: t.ID, BaseTime: times[i]}
			for ; len(t.Samples) > 0 && (len(video.Samples) == 0 || times[i]*uint64(video.TimeScale) < until*uint64(t.TimeScale)); t.Samples = t.Samples[1:] {
				sample := t.Samples[0]
				payload, err := sample.GetPayload()
				if err != nil {
					return err
				}
				piece.Samples = append(piece.Samples, &fmp4.Sample{Duration: sample.Duration, IsNonSyncSample: sample.IsNonSyncSample, Payload: payload})
				times[i] += uint64(sample.Duration)
			}
			part.Tracks = append(part.Tracks, piece)
		}
		if err := part.Marshal(out); err != nil {
			return err
		}
	}
	return nil
}
