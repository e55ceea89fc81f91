package quality

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	iso "github.com/abema/go-mp4"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/fmp4"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/mp4/codecs"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/pmp4"

	"github.com/worldtick/worldtick/internal/stream/codec/decode"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

// leastFilmPSNR, in decibels, is what "free of visible loss" comes to.
const leastFilmPSNR = 36

// compare plays a file. The times are those of the pictures, and then of the end.
func (f *film) compare(data []byte, times []time.Duration) error {
	tracks, err := readTracks(data)
	if err != nil {
		return err
	}
	if want := 1 + min(len(f.pieces), 1); len(tracks) != want {
		return fmt.Errorf("it has %d tracks, and should have %d", len(tracks), want)
	}
	if err := f.comparePictures(tracks[0], times); err != nil || len(tracks) == 1 {
		return err
	}
	edits, err := iso.ExtractBoxWithPayload(bytes.NewReader(data), nil, iso.BoxPath{iso.BoxTypeMoov(), iso.BoxTypeTrak(), iso.BoxTypeEdts(), iso.BoxTypeElst()})
	if err != nil || len(edits) != 2 {
		return errors.Join(err, errors.New("it does not say where its sound begins"))
	}
	return f.compareSound(tracks[1], int(edits[1].Payload.(*iso.Elst).GetMediaTime(0)), times[len(times)-1])
}

// readTracks takes a plain file, or one in fragments.
func readTracks(data []byte) ([]*pmp4.Track, error) {
	boxes, err := iso.ExtractBox(bytes.NewReader(data), nil, iso.BoxPath{iso.BoxTypeMoof()})
	if err != nil || len(boxes) == 0 {
		var plain pmp4.Presentation
		err = errors.Join(err, plain.Unmarshal(bytes.NewReader(data)))
		return plain.Tracks, err
	}
	markFragments.Hit()
	var header fmp4.Init
	var parts fmp4.Parts
	if err := errors.Join(header.Unmarshal(bytes.NewReader(data[:boxes[0].Offset])), parts.Unmarshal(data[boxes[0].Offset:])); err != nil {
		return nil, err
	}
	var tracks []*pmp4.Track
	for i, declared := range header.Tracks {
		track, at := &pmp4.Track{TimeScale: declared.TimeScale, Codec: declared.Codec}, uint64(0)
		for number, part := range parts {
			if part.SequenceNumber != uint32(number+1) || len(part.Tracks) != len(header.Tracks) || part.Tracks[i].BaseTime != at {
				return nil, fmt.Errorf("fragment %d does not follow the one before", number+1)
			}
			for place, sample := range part.Tracks[i].Samples {
				if i == 0 && sample.IsNonSyncSample != (place > 0) {
					return nil, fmt.Errorf("fragment %d is not one keyframe and the frames that follow it", number+1)
				}
				at += uint64(sample.Duration)
				track.Samples = append(track.Samples, &pmp4.Sample{
					Duration: sample.Duration, IsNonSyncSample: sample.IsNonSyncSample, GetPayload: func() ([]byte, error) { return sample.Payload, nil },
				})
			}
		}
		tracks = append(tracks, track)
	}
	return tracks, nil
}

func (f *film) comparePictures(track *pmp4.Track, times []time.Duration) error {
	parameters, ok := track.Codec.(*codecs.H264)
	if !ok || len(track.Samples) != len(f.pictures) {
		return fmt.Errorf("it has %d frames of %T, and was given %d pictures", len(track.Samples), track.Codec, len(f.pictures))
	}
	decoder, err := decode.New()
	if err != nil {
		return err
	}
	defer decoder.Close()
	ticks, keyframeAt := 0.0, -filmKeyframes
	for i, sample := range track.Samples {
		if ticks += float64(sample.Duration); math.Abs(ticks-times[i+1].Seconds()*float64(track.TimeScale)) > 2 {
			return fmt.Errorf("frame %d ends at %.4fs, and should at %v", i, ticks/float64(track.TimeScale), times[i+1])
		}
		due := times[i] >= keyframeAt+filmKeyframes
		if due == sample.IsNonSyncSample {
			return fmt.Errorf("frame %d comes %v after a keyframe, and its keyframe flag is %v", i, times[i]-keyframeAt, !due)
		}
		payload, err := sample.GetPayload()
		var units h264.AVCC
		if err = errors.Join(err, units.Unmarshal(payload)); err != nil {
			return err
		}
		if due {
			keyframeAt, units = times[i], slices.Insert(units, 0, parameters.SPS, parameters.PPS)
		}
		frame, _ := h264.AnnexB(units).Marshal() // the decoder refuses an empty one
		picture, err := decoder.Decode(frame)
		if err != nil {
			return fmt.Errorf("frame %d: %w", i, err)
		}
		if got := psnr(picture, f.pictures[i]); got < leastFilmPSNR {
			return fmt.Errorf("frame %d has a PSNR of %.1f dB", i, got)
		}
	}
	return nil
}

// compareSound goes by the power of each 5 ms, after the samples that the file says to skip.
func (f *film) compareSound(track *pmp4.Track, skip int, end time.Duration) error {
	markFilmSound.Hit()
	if opus, ok := track.Codec.(*codecs.Opus); !ok || opus.ChannelCount != 1 || track.TimeScale != heardRate {
		return fmt.Errorf("its sound is %+v at %d Hz", track.Codec, track.TimeScale)
	}
	decoder, err := sound.NewDecoder()
	if err != nil {
		return err
	}
	defer decoder.Close()
	var played []float32
	for i, sample := range track.Samples {
		packet, err := sample.GetPayload()
		samples, decodeErr := decoder.Decode(packet)
		if err = errors.Join(err, decodeErr); err != nil {
			return err
		}
		if length := int(sample.Duration); length > len(samples) || length < len(samples) && i < len(track.Samples)-1 {
			return fmt.Errorf("packet %d of its sound has %d samples, and lasts for %d", i, len(samples), length)
		}
		played = append(played, samples[:sample.Duration]...)
	}
	if length := float64(len(played) - skip); skip < 0 || math.Abs(length-end.Seconds()*heardRate) > 2 {
		return fmt.Errorf("its sound lasts %.4fs after skipping %d samples, and its pictures %v", length/heardRate, skip, end)
	}
	const block = heardRate / 200
	played, given := played[skip:], append(f.sound, make([]float32, len(played))...)
	for at := 0; at+block <= len(played); at += block {
		got, want := power(played[at:at+block]), power(given[at:at+block])
		if math.Abs(got-want) > 0.06 { // half of a beep's
			return fmt.Errorf("at %d ms its sound has a power of %.3f, and was given %.3f", at*1000/heardRate, got, want)
		}
	}
	return nil
}
