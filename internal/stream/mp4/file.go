// Package mp4 writes pictures and sound to an MP4 file, as H.264 and Opus, with the index first.
// The file appears whole or not at all, so a failure never spoils what was at its path before.
package mp4

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/formats/mp4/codecs"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

const (
	// keyframeEvery bounds how far a player must decode to seek.
	keyframeEvery = 2 * time.Second
	// The default bitrate keeps most pictures free of visible loss.
	bitsPerPixel = 0.4
	leastBitrate = 1_000_000
)

// File is a video that is being written.
type File struct {
	path         string
	spool        spool
	video, audio track
	encoder      codec.Encoder
	config       codec.Config
	parameters   codecs.H264
	// sound is nil for a silent film.
	sound    *sound.Encoder
	soundErr error
	// origin is the time of the first picture or sound, once begun.
	begun            bool
	origin, keyframe time.Duration
}

// Create checks that a video can be written at path. Finish it with Close, and defer Discard.
func Create(path string) (*File, error) {
	target, err := resolve(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: target}
	if f.spool.file, err = f.createBeside(); err != nil {
		return nil, fmt.Errorf("cannot write %s in the folder %s: %w", filepath.Base(target), filepath.Dir(target), errors.Unwrap(err))
	}
	// With no name, it is gone however the process ends.
	_ = os.Remove(f.spool.file.Name())
	f.video.ID, f.video.TimeScale, f.video.Codec = 1, timeline.TicksPerSecond, &f.parameters
	return f, nil
}

// createBeside does not use the video's name, which may be as long as a name can be.
func (f *File) createBeside() (*os.File, error) {
	name := filepath.Join(filepath.Dir(f.path), "."+rand.Text()+".partial") //nolint:forbidigo // the name shows nowhere
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)        //nolint:gosec // the umask applies, as to any output
}

// resolve follows links, since the finished file replaces whatever has its name.
func resolve(path string) (string, error) {
	if path == "" {
		return "", errors.New("the video needs a file name, such as out.mp4")
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is a folder, a device or a pipe; name a plain file, such as out.mp4", path)
	}
	return filepath.EvalSymlinks(path)
}

// SetRate tells the encoder the usual frames a second, and the bits a second to
// aim at, where 0 picks them from the size. Call it before the first Write.
func (f *File) SetRate(fps float64, bitrate int) { f.config.FPS, f.config.Bitrate = fps, bitrate }

// Write adds a picture that shows from a time until the next one's. Times may be
// uneven or equal. The video begins at the first, whose size all must have.
func (f *File) Write(picture *media.I420, at time.Duration) error {
	if f.encoder == nil {
		if err := f.begin(picture, at); err != nil {
			return err
		}
	}
	frame, err := f.encoder.Encode(picture, at-f.keyframe >= keyframeEvery)
	if err != nil {
		return err
	}
	if frame.Keyframe {
		f.keyframe = at
	}
	return f.describe(f.addFrame(frame, f.ticks(at)))
}

func (f *File) ticks(at time.Duration) int64 {
	if !f.begun {
		f.begun, f.origin = true, at
	}
	return timeline.Ticks(at - f.origin)
}

func (f *File) begin(picture *media.I420, at time.Duration) (err error) {
	config := &f.config
	config.Width, config.Height = picture.Width, picture.Height
	if config.Bitrate == 0 {
		config.Bitrate = max(int(float64(config.Width*config.Height)*config.FPS*bitsPerPixel), leastBitrate)
	}
	f.keyframe = at
	f.encoder, err = codec.NewH264(*config)
	return err
}

func (f *File) addFrame(frame codec.Frame, ticks int64) error {
	var units h264.AnnexB
	if err := units.Unmarshal(frame.Data); err != nil {
		return err
	}
	payload, err := h264.AVCC(slices.DeleteFunc(units, f.keepInIndex)).Marshal()
	if err != nil {
		return err
	}
	sample, err := f.spool.keep(payload)
	sample.IsNonSyncSample = !frame.Keyframe
	return cmp.Or(err, f.video.add(sample, ticks))
}

// keepInIndex reports whether a unit is a parameter set that the index holds: the first of its type.
func (f *File) keepInIndex(unit []byte) bool {
	kept := &f.parameters.SPS
	if kind := h264.NALUType(unit[0] & 0x1f); kind == h264.NALUTypePPS {
		kept = &f.parameters.PPS
	} else if kind != h264.NALUTypeSPS {
		return false
	}
	if *kept == nil {
		*kept = bytes.Clone(unit)
	}
	return bytes.Equal(*kept, unit)
}

// WriteSound adds interleaved samples that begin at a time on the pictures' clock.
// Every call has the same format. Gaps become silence, and no samples add nothing.
func (f *File) WriteSound(format model.Audio, samples []float32, at time.Duration) (err error) {
	if len(samples) == 0 {
		return nil
	}
	if f.sound == nil {
		if f.sound, err = sound.NewEncoder(format, sound.File); err != nil {
			return err
		}
		f.audio.ID, f.audio.TimeScale, f.audio.Codec = 2, sound.Rate, &codecs.Opus{ChannelCount: format.Channels}
	}
	ticks := f.ticks(at)
	return f.describe(cmp.Or(f.sound.Fill(ticks, f.addSound), f.sound.Write(ticks, samples, f.addSound), f.soundErr))
}

func (f *File) addSound(packet sound.Packet) {
	at := sound.Samples(packet.Ticks)
	if packet.Resumes {
		// The first packet begins before 0, by the codec's delay.
		f.audio.TimeOffset, f.audio.latest = int32(at), at
	}
	sample, err := f.spool.keep(packet.Data)
	f.soundErr = cmp.Or(f.soundErr, err, f.audio.add(sample, at))
}

// endSound makes the sound exactly as long as the video.
func (f *File) endSound(ticks int64) error {
	err := cmp.Or(f.sound.Fill(ticks, f.addSound), f.sound.Flush(f.addSound), f.soundErr)
	audio, end := &f.audio, sound.Samples(ticks)
	for len(audio.Samples) > 1 && audio.latest >= end {
		audio.Samples, audio.latest = audio.Samples[:len(audio.Samples)-1], audio.latest-sound.PacketSamples
	}
	return cmp.Or(err, audio.end(end))
}

// Close ends the last picture at a time, and puts the file in place.
func (f *File) Close(end time.Duration) error {
	defer f.Discard()
	if f.encoder == nil {
		return fmt.Errorf("there were no frames to write to %s", f.path)
	}
	tracks, err := []*track{&f.video}, f.video.end(f.ticks(end))
	if f.sound != nil && err == nil {
		tracks, err = append(tracks, &f.audio), f.endSound(f.video.latest)
	}
	if err == nil {
		err = f.assemble(tracks)
	}
	return f.describe(err)
}

func (f *File) assemble(tracks []*track) error {
	partial, err := f.createBeside()
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name()) // it fails once the file is in place
	if f.spool.size > maxPlainBytes || f.video.latest > math.MaxUint32 {
		err = writeFragments(partial, tracks)
	} else {
		err = writePlain(partial, tracks)
	}
	if err = errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), f.path)
}

// Discard drops an unfinished file. After Close it does nothing.
func (f *File) Discard() {
	if f.encoder != nil {
		f.encoder.Close()
	}
	if f.sound != nil {
		f.sound.Close()
	}
	_ = f.spool.file.Close()
}

func (f *File) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing %s: %w", f.path, err)
}
