package mp4

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	iso "github.com/abema/go-mp4"

	"github.com/worldtick/worldtick/core/media"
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

func FuzzPack(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01\x67sps\x00\x00\x01\x68pps\x00\x00\x00\x01\x65slice\x00\x00\x01\x67other\x00\x00\x01"))
	f.Fuzz(func(t *testing.T, frame []byte) {
		packed := &track{parameters: map[byte][]byte{}}
		packed.pack(frame)
		for sample := packed.sample; len(sample) > 0; {
			unit := sample[4:][:binary.BigEndian.Uint32(sample)]
			_, rest, found := bytes.Cut(frame, unit)
			if !found || bytes.Contains(unit, []byte{0, 0, 1}) || bytes.Equal(unit, packed.parameters[unit[0]&0x1f]) {
				t.Fatalf("%q is not the frame's next unit", unit)
			}
			frame, sample = rest, sample[4+len(unit):]
		}
	})
}
