package flyover

import (
	"bytes"
	"math"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

func loaded(t testing.TB, width, height int) model.Model {
	options := DefaultOptions()
	options.Size = media.Size{Width: width, Height: height}
	m := New(options)
	if err := m.Load(t.Context()); err != nil {
		t.Fatal(err)
	}
	return m
}

func started(t testing.TB, m model.Model) model.Rollout {
	rollout, err := m.Start(t.Context(), model.Start{})
	if err != nil {
		t.Fatal(err)
	}
	return rollout
}

// poseAt takes metres from the start, and degrees to the right and up.
func poseAt(x, z, yaw, pitch float64) input.Pose {
	yaw, pitch = yaw*math.Pi/180, pitch*math.Pi/180
	return input.Pose{2: math.Sin(yaw) * math.Cos(pitch), 6: -math.Sin(pitch), 10: math.Cos(yaw) * math.Cos(pitch), 3: x, 11: z}
}

// fly makes one chunk from a still camera, and returns its frames as RGB.
func fly(t testing.TB, rollout model.Rollout, pose input.Pose, event string) (frames [][]byte) {
	keep := func(chunk model.Chunk) error {
		frames = append(frames, bytes.Clone(chunk.Tensor.Data))
		chunk.Release()
		_, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
		return err
	}
	sample := input.Sample{Poses: []input.Pose{pose, pose, pose}, Event: event}
	last, err := rollout.Step(t.Context(), &model.Step{Frames: 3, Input: sample, Emit: keep})
	if err != nil || keep(last) != nil || len(frames) != 3 {
		t.Fatalf("got %d frames and error %v", len(frames), err)
	}
	return frames
}

// difference is the mean change of a byte.
func difference(a, b []byte) (mean float64) {
	for i := range a {
		mean += math.Abs(float64(a[i])-float64(b[i])) / float64(len(a))
	}
	return mean
}

func TestSaysThatItIsNotNeuralAndRefusesBadOptions(t *testing.T) {
	if info, err := New(DefaultOptions()).Describe(t.Context()); err != nil || !strings.Contains(info.Description, "not a neural model") {
		t.Errorf("described as %q, with error %v", info.Description, err)
	}
	for key, spoil := range map[string]func(*Options){
		"size":   func(o *Options) { o.Size.Height = 0 },
		"fps":    func(o *Options) { o.FPS.Num = 0 },
		"frames": func(o *Options) { o.Frames = 0 },
		"speed":  func(o *Options) { o.Speed = math.NaN() },
	} {
		options := DefaultOptions()
		spoil(&options)
		if _, err := New(options).Describe(t.Context()); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("a bad %s gave %v", key, err)
		}
	}
}

func TestThePictureFollowsThePose(t *testing.T) {
	m := loaded(t, 208, 120)
	skyline := func(pose input.Pose) (peakColumn, peakRow int) {
		fly(t, started(t, m), pose, "")
		peakRow = math.MaxInt
		for x, row := range m.(*flyover).crew[0].skyline {
			if row < peakRow {
				peakColumn, peakRow = x, row
			}
		}
		return peakColumn, peakRow
	}
	column, row := skyline(poseAt(0, 0, 0, 0))
	if moved, _ := skyline(poseAt(0, 0, 8, 0)); moved > column-10 {
		t.Errorf("turning right moved the peak from column %d to %d, not left", column, moved)
	}
	if moved, _ := skyline(poseAt(-300, 0, 0, 0)); moved < column+5 {
		t.Errorf("sliding left moved the peak from column %d to %d, not right", column, moved)
	}
	if _, moved := skyline(poseAt(0, 0, 0, 10)); moved < row+10 {
		t.Errorf("looking up moved the peak from row %d to %d, not down", row, moved)
	}
	if _, moved := skyline(poseAt(0, 900, 0, 0)); moved >= row {
		t.Errorf("going forward moved the peak from row %d to %d, not up", row, moved)
	}
}

func TestWeatherChangesSmoothlyAndOnlyInItsOwnRollout(t *testing.T) {
	m, pose := loaded(t, 208, 120), poseAt(0, 0, 0, 0)
	for _, event := range textEvents() {
		changing, other := started(t, m), started(t, m)
		clear := fly(t, changing, pose, "")[2]
		previous := clear
		for range 25 {
			for _, frame := range fly(t, changing, pose, event.ID) {
				if jump := difference(previous, frame); jump > 8 {
					t.Fatalf("%s changed one frame by %.1f levels", event.ID, jump)
				}
				previous = frame
			}
		}
		if change := difference(clear, previous); change < 15 {
			t.Errorf("%s changed the picture by only %.1f levels", event.ID, change)
		}
		if !bytes.Equal(fly(t, other, pose, "")[2], clear) {
			t.Errorf("%s leaked into another rollout", event.ID)
		}
	}
}

func TestTheCameraClearsTheGroundEverywhere(t *testing.T) {
	w := sharedWorld()
	for z := range heightCells {
		for x := range heightCells {
			if above := w.flightLevel(float32(x*cellSide), float32(z*cellSide)) - w.heights.at(x, z); above < clearance-1 {
				t.Fatalf("the camera is %.0f m above cell %d, %d", above, x, z)
			}
		}
	}
}

func TestAnyPoseAndSizePaintsEveryPixel(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		m := loaded(t, rapid.IntRange(1, 60).Draw(r, "width"), rapid.IntRange(1, 60).Draw(r, "height")).(*flyover)
		metres := rapid.Float64Range(-1e9, 1e9)
		pose := poseAt(metres.Draw(r, "x"), metres.Draw(r, "z"), rapid.Float64Range(-180, 180).Draw(r, "yaw"), rapid.Float64Range(-90, 90).Draw(r, "pitch"))
		f := &flight{model: m, scene: scene{weather: rapid.SampledFrom(catalogue).Draw(r, "weather").weather}}
		f.look(&pose)
		first := f.draw().Tensor.Data
		for y := range m.crew[0].height {
			m.crew[0].column[y], m.crew[0].mirror[y] = 255, 255
		}
		if !bytes.Equal(f.draw().Tensor.Data, first) {
			r.Fatal("the picture depends on what was drawn before")
		}
	})
}

func TestThePictureIsTheSameOnAnyNumberOfCores(t *testing.T) {
	m := loaded(t, 5*stripColumns+7, 90).(*flyover)
	draw := func(cores int) []byte {
		m.crew = newCrew(sharedWorld(), m.options.Size, cores)
		return fly(t, started(t, m), poseAt(0, 0, 20, 0), "night")[2]
	}
	if !bytes.Equal(draw(1), draw(4)) {
		t.Error("four painters drew another picture than one")
	}
}

// BenchmarkFrame turns on the spot at the start.
func BenchmarkFrame(b *testing.B) {
	f := started(b, loaded(b, 832, 480)).(*flight)
	for yaw := 0.0; b.Loop(); yaw += 7 {
		f.look(new(poseAt(0, 0, yaw, 0)))
		f.draw().Release()
	}
}
