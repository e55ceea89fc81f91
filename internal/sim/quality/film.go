package quality

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/stream/mp4"
)

const (
	// A film is the first filmTime of one screen, if that has no more than filmPixels.
	filmTime, filmPixels = 3 * time.Second, 128 * 96
	// filmKeyframes is how far apart the keyframes of a file are.
	filmKeyframes = 2 * time.Second
	// pause, three times over, makes a film too long for a plain MP4 file, so that it is written in fragments.
	pause = 5 * time.Hour
)

// film keeps what one viewer saw and heard, to write it as an MP4 file and read that back.
type film struct {
	// paused stretches a silent film, and linked writes it through a symbolic link.
	paused, linked bool
	viewer         *viewer
	firstRTP       uint32
	pictures       []*media.I420
	times          []time.Duration
	// sound begins with the first picture. It is silent outside the pieces that were heard.
	sound  []float32
	pieces [][2]int
}

// newFilm returns one for half of all seeds, and otherwise nil, which takes nothing.
func newFilm(seed uint64) *film {
	if seed%2 == 1 {
		return nil
	}
	return &film{paused: seed%4 == 0, linked: seed%3 == 0}
}

func (f *film) show(v *viewer, rtp uint32, picture *media.I420) {
	if f == nil || len(picture.Y) > filmPixels || v.quirky {
		return
	}
	if f.viewer == nil {
		f.viewer, f.firstRTP = v, rtp
	}
	at := time.Duration(ticksAfter(rtp, f.firstRTP)) * time.Second / timeline.TicksPerSecond
	if f.viewer == v && at >= 0 && at < filmTime {
		kept := media.NewI420(picture.Width, picture.Height)
		copy(kept.Pix, picture.Pix)
		f.pictures, f.times = append(f.pictures, kept), append(f.times, at)
	}
}

func (f *film) hear(v *viewer, rtp uint32, samples []float32) {
	if f == nil || f.viewer != v {
		return
	}
	// A piece may begin a sample or two early, by rounding.
	first := ticksAfter(rtp, f.firstRTP) * heardRate / timeline.TicksPerSecond
	if first < len(f.sound)-2 || first > heardRate*int(filmTime/time.Second) {
		return
	}
	f.sound = append(f.sound, make([]float32, max(first-len(f.sound), 0))...)
	f.pieces = append(f.pieces, [2]int{len(f.sound), len(f.sound) + len(samples)})
	f.sound = append(f.sound, samples...)
}

// check writes the film over an older file, and reads it back.
func (f *film) check() error {
	if f == nil || len(f.pictures) == 0 {
		return nil
	}
	const origin = time.Minute
	if count := len(f.times); f.paused && f.sound == nil && count > 3 {
		for i := range f.times {
			f.times[i] += time.Duration(4*i/count) * pause
		}
	}
	folder, err := os.MkdirTemp("", "worldtick-film")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path, name, files := filepath.Join(folder, "film.mp4"), filepath.Join(folder, "film.mp4"), 1
	if f.linked {
		name, files = filepath.Join(folder, "link.mp4"), 2
		if err := errors.Join(os.WriteFile(path, []byte("an older film"), 0o600), os.Symlink(path, name)); err != nil {
			return err
		}
	}
	if err := refuseBadPaths(folder); err != nil {
		return err
	}
	end := f.times[len(f.times)-1] + f.viewer.frameTime()
	if err := f.write(name, origin, end); err != nil {
		return err
	}
	if left, _ := os.ReadDir(folder); len(left) != files {
		return fmt.Errorf("its folder holds %v", left)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return f.compare(data, slices.Concat(f.times, []time.Duration{end}))
}

// refuseBadPaths tries what a user may get wrong. Each must fail with its cause, and leave nothing in the folder.
func refuseBadPaths(folder string) error {
	for path, cause := range map[string]string{
		"": "needs a file name", folder: "is a folder", filepath.Join(folder, "missing", "film.mp4"): "in the folder", filepath.Join(folder, "empty.mp4"): "no frames",
	} {
		file, err := mp4.Create(path)
		if err == nil {
			err = file.Close(time.Second)
		}
		if err == nil || !strings.Contains(err.Error(), cause) {
			return fmt.Errorf("a film that should fail with %q gave %w", cause, err)
		}
	}
	return nil
}

func (f *film) write(path string, origin, end time.Duration) error {
	file, err := mp4.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	file.SetRate(f.viewer.fps, 0)
	for i, picture := range f.pictures {
		err = errors.Join(err, file.Write(picture, origin+f.times[i]))
	}
	mono := model.Audio{Rate: heardRate, Channels: 1}
	err = errors.Join(err, file.WriteSound(mono, nil, origin))
	for _, piece := range f.pieces {
		err = errors.Join(err, file.WriteSound(mono, f.sound[piece[0]:piece[1]], origin+time.Duration(piece[0])*time.Second/heardRate))
	}
	return errors.Join(err, file.Close(origin+end))
}
