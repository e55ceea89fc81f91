package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

// readableCell is the size of the stamp's cells that survives any encoding.
const readableCell = 8

// Streams reports whether a test picture of this size can be encoded and read back, as full fidelity needs.
func Streams(size media.Size) bool {
	return codec.CheckSize(size.Width, size.Height) == nil && pattern.NewReference(size).StampCell() >= readableCell
}

// scenario returns one player tapping a key on a test picture that has the model's figures.
func (f *figures) scenario() *scenario.Scenario {
	s := scenario.Default()
	s.Description = fmt.Sprintf("The timing of %s, as measured by worldtick doctor", f.info.Name)
	f.fill(&s.Model.Options)
	if !Streams(s.Model.Size) {
		s.Fidelity = scenario.Core
	}
	cycle := max(f.video.mean(), f.window.mean(), f.busy.mean())
	s.Duration = min(max(30*time.Second, time.Duration(max(len(f.steps)+2, 10))*cycle), scenario.MaxDuration).Round(time.Second)
	// Taps outlast a window, and their period drifts through it.
	hold := (2 * cycle).Round(time.Millisecond)
	s.Clients = []scenario.Client{scenario.NewClient("player",
		scenario.Action{Do: scenario.Connect},
		scenario.Action{At: 2 * time.Second, Do: scenario.Tap, Key: "w", Hold: &hold, Every: 2*hold + 530*time.Millisecond},
	)}
	freeze := max(f.busy.quantile(1)-f.video.mean(), cycle/2) + f.info.Rate.Duration(1) + noticeable
	s.Expect = []scenario.Expectation{
		expect("frames_shown", ">", 0), expect("frames_wrong", "==", 0), expect("errors", "==", 0),
		expect("longest_freeze", "<=", freeze.Round(time.Millisecond).Seconds()),
	}
	return s
}

func (f *figures) fill(o *pattern.Options) {
	first, last := f.steps[0], f.steps[len(f.steps)-1]
	o.Size, o.FPS = media.Size{Width: f.info.Width, Height: f.info.Height}, f.info.Rate
	o.Layout, o.DType = tensor.THWC, tensor.Uint8
	made := 0
	for _, step := range f.steady {
		made += step.Frames
	}
	o.FirstFrames, o.Frames = max(first.Frames, 1), max((made+len(f.steady)/2)/len(f.steady), 1)
	shape := f.steady[0].shape
	if shape.InputRate != o.FPS {
		o.InputFPS = &shape.InputRate
	}
	if shape.InputFrames != o.Frames {
		o.InputFrames = &shape.InputFrames
	}
	if shape.SteadyOutputFrames != o.Frames {
		o.SteadyOutputFrames = &shape.SteadyOutputFrames
	}
	o.StepTime = rounded(f.took.quantile(0.1))
	o.StepJitter = rounded(f.took.quantile(0.9) - f.took.quantile(0.1))
	for _, step := range f.steps {
		o.StepTimes = append(o.StepTimes, rounded(step.Took))
	}
	o.StartTime, o.AfterTime = f.started.Round(time.Millisecond), f.after.quantile(0.5).Round(time.Millisecond)
	o.AutoStart, o.BatchTime = f.info.AutoStart, f.batchTime
	if f.complete {
		o.Steps, o.FlushFrames = new(len(f.steps)), last.Flushed
	}
}

func expect(name, op string, value float64) scenario.Expectation {
	metric, err := scenario.FindMetric("player", name)
	if err != nil {
		panic(err)
	}
	return scenario.Expectation{Subject: "player", Metric: metric, Op: op, Value: value}
}

// Save writes a scenario to path or, if that is empty, to a new file in the current folder.
func (d *Doctor) Save(s *scenario.Scenario, path string) {
	err := s.Validate()
	if err == nil && path == "" {
		path, err = reserveName()
	}
	if err == nil {
		err = os.WriteFile(path, s.Marshal(), 0o644) //nolint:gosec // It is for sharing.
	}
	if err != nil {
		d.fail("writing the scenario: %v", err)
		return
	}
	d.ok("wrote these figures as a scenario; try: worldtick-sim run %s", path)
	if s.Fidelity == scenario.Core {
		d.ok("its fidelity is core, where loss and rate do nothing, as the test picture cannot be encoded and read at %v", s.Model.Size)
	}
}

func reserveName() (string, error) {
	path := "doctor.yaml"
	for number := 2; number <= 1000; number++ {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644) //nolint:gosec // It is for sharing.
		if err == nil {
			return path, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		path = fmt.Sprintf("doctor-%d.yaml", number)
	}
	return "", errors.New("every doctor-N.yaml is taken; name a file with --out")
}
