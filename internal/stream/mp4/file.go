// Package mp4 writes pictures to an H.264 MP4 file. The file appears whole or
// not at all, so a failure never spoils what was at its path before.
package mp4

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/stream/codec"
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
	path    string
	partial *os.File
	track   *track
	encoder codec.Encoder
	config  codec.Config
	// These are the times of the first frame and of the latest keyframe.
	origin, keyframe time.Duration
}

// Create checks that a video can be written at path. Finish it with Close, and defer Discard.
func Create(path string) (*File, error) {
	target, err := resolve(path)
	if err != nil {
		return nil, err
	}
	name := filepath.Join(filepath.Dir(target), fmt.Sprintf(".%.200s.%d.partial", filepath.Base(target), os.Getpid()))
	partial, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) //nolint:gosec // the umask applies, as to any output
	if err != nil {
		return nil, fmt.Errorf("cannot write %s in the folder %s: %w", filepath.Base(target), filepath.Dir(target), errors.Unwrap(err))
	}
	f := &File{path: target, partial: partial}
	if f.track, err = newTrack(partial); err != nil {
		f.Discard()
		return nil, f.describe(err)
	}
	return f, nil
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
	return f.describe(f.track.add(frame, timeline.Ticks(at-f.origin)))
}

func (f *File) begin(picture *media.I420, at time.Duration) (err error) {
	config := &f.config
	config.Width, config.Height = picture.Width, picture.Height
	if config.Bitrate == 0 {
		config.Bitrate = max(int(float64(config.Width*config.Height)*config.FPS*bitsPerPixel), leastBitrate)
	}
	f.origin, f.keyframe = at, at
	f.encoder, err = codec.NewH264(*config)
	return err
}

// Close ends the last picture at a time, and puts the file in place.
func (f *File) Close(end time.Duration) error {
	defer f.Discard()
	if f.encoder == nil {
		return fmt.Errorf("there were no frames to write to %s", f.path)
	}
	err := f.track.finish(f.config.Width, f.config.Height, timeline.Ticks(end-f.origin))
	if err = errors.Join(err, f.partial.Sync(), f.partial.Close()); err == nil {
		err = os.Rename(f.partial.Name(), f.path)
	}
	return f.describe(err)
}

// Discard removes an unfinished file. After Close it does nothing.
func (f *File) Discard() {
	if f.encoder != nil {
		f.encoder.Close()
	}
	// Both fail harmlessly once the file is in place.
	_ = f.partial.Close()
	_ = os.Remove(f.partial.Name())
}

func (f *File) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing %s: %w", f.path, err)
}
