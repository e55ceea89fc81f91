package mp4

import (
	"bytes"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	iso "github.com/abema/go-mp4"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const ms = time.Millisecond

// unevenTimes hold a freeze, which is long enough to bring a keyframe.
var unevenTimes = []time.Duration{1000 * ms, 1100 * ms, 1200 * ms, 4200 * ms, 4300 * ms}

func grey(level byte) *media.I420 {
	picture := media.NewI420(34, 18)
	copy(picture.Pix, bytes.Repeat([]byte{128}, len(picture.Pix)))
	copy(picture.Y, bytes.Repeat([]byte{level}, len(picture.Y)))
	return picture
}

func write(t *testing.T, path string, times []time.Duration) *File {
	t.Helper()
	file, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Discard)
	file.SetRate(10, 0)
	for i, at := range times {
		if err := file.Write(grey(byte(40+40*i)), at); err != nil {
			t.Fatal(err)
		}
	}
	return file
}

func finished(t *testing.T, times []time.Duration) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out.mp4")
	if err := write(t, path, times).Close(times[len(times)-1] + 100*ms); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFFmpegReadsTimesKeyframesAndPictures(t *testing.T) {
	path := finished(t, unevenTimes)
	probed, err := exec.CommandContext(t.Context(), needs.Program(t, "ffprobe"), "-v", "warning", "-of", "csv=p=0",
		"-show_entries", "packet=pts,flags:stream=width,height,color_range:format=duration", path).CombinedOutput()
	const want = "0,K_ 9000,__ 18000,__ 288000,K_ 297000,__ 34,18,tv 3.400000"
	// Newer versions print a third flag.
	if got := strings.NewReplacer("K__", "K_", "___", "__").Replace(strings.Join(strings.Fields(string(probed)), " ")); err != nil || got != want {
		t.Errorf("ffprobe says %q, error %v; want %q", got, err, want)
	}
	pixels, err := exec.CommandContext(t.Context(), needs.Program(t, "ffmpeg"), "-v", "error", "-xerror", "-i", path,
		"-vsync", "passthrough", "-f", "rawvideo", "-").Output()
	frame := len(grey(0).Pix)
	if err != nil || len(pixels) != frame*len(unevenTimes) {
		t.Fatalf("ffmpeg decoded %d bytes, error %v", len(pixels), err)
	}
	for i := range unevenTimes {
		if got, want := int(pixels[i*frame]), 40+40*i; got < want-3 || got > want+3 {
			t.Errorf("frame %d has level %d, want %d", i, got, want)
		}
	}
}

func TestFramesOfOneInstantAreKeptWithoutDrift(t *testing.T) {
	data, err := os.ReadFile(finished(t, []time.Duration{0, 0, 0, 100 * ms}))
	if err != nil {
		t.Fatal(err)
	}
	probed, err := iso.Probe(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if track := probed.Tracks[0]; len(track.Samples) != 4 || track.Duration != 18000 {
		t.Errorf("%d samples last %d ticks", len(track.Samples), track.Duration)
	}
}

func TestUnfinishedVideoLeavesTheOldFileAlone(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "out.mp4")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	write(t, path, unevenTimes).Discard()
	if err := write(t, path, nil).Close(0); err == nil {
		t.Error("a video with no frames was accepted")
	}
	left, _ := os.ReadDir(folder)
	if data, _ := os.ReadFile(path); string(data) != "old" || len(left) != 1 {
		t.Errorf("the folder holds %v, and the file %q", left, data)
	}
}

func TestBadPathsAreRefusedAtOnce(t *testing.T) {
	for _, path := range []string{"", t.TempDir(), filepath.Join(t.TempDir(), "missing", "out.mp4")} {
		if file, err := Create(path); err == nil {
			file.Discard()
			t.Errorf("%q was accepted", path)
		}
	}
}

func TestANameOfTheGreatestLengthWorks(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("界", 83)+".mp4")
	if err := write(t, path, unevenTimes).Close(5 * time.Second); err != nil {
		t.Error(err)
	}
}

func TestSoundPlaysWithItsPicture(t *testing.T) {
	for name, limit := range map[string]int64{"plain": maxPlainBytes, "fragments": 0} {
		t.Run(name, func(t *testing.T) {
			defer func(usual int64) { maxPlainBytes = usual }(maxPlainBytes)
			maxPlainBytes = limit
			path := filepath.Join(t.TempDir(), "out.mp4")
			file, beep := write(t, path, unevenTimes), make([]float32, 2*2205)
			for i := range beep {
				beep[i] = float32(0.5 * math.Sin(float64(i/2)/4))
			}
			stereo := model.Audio{Rate: 22050, Channels: 2}
			if err := errors.Join(file.WriteSound(stereo, beep, 1200*ms), file.WriteSound(stereo, beep, 4200*ms), file.Close(4400*ms)); err != nil {
				t.Fatal(err)
			}
			data, _ := os.ReadFile(path)
			if index := bytes.Index(data, []byte("moov")); index < 0 || index > bytes.Index(data, []byte("mdat")) {
				t.Error("the index is not first")
			}
			samples, err := exec.CommandContext(t.Context(), needs.Program(t, "ffmpeg"), "-v", "error", "-xerror", "-i", path,
				"-ac", "1", "-ar", "8000", "-f", "s8", "-").Output()
			var onsets []int
			quiet := 1000
			for i, sample := range samples {
				if quiet++; int8(sample) > 20 {
					if quiet > 1000 {
						onsets = append(onsets, (i+8)/16*2)
					}
					quiet = 0
				}
			}
			if length := len(samples) / 8; err != nil || !slices.Equal(onsets, []int{200, 3200}) || length < 3400 || length > 3420 {
				t.Errorf("beeps at %v ms of %d, error %v", onsets, length, err)
			}
		})
	}
}
