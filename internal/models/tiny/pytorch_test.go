package tiny

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/models/backend"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var (
	pythonPackage = filepath.Join(needs.Root(), "python")
	examples      = filepath.Join(pythonPackage, "examples")
)

func pytorch(t *testing.T) string { return needs.Python(t, "torch", "safetensors", "PIL") }

// The ring goes round 30 times in these ticks.
func TestLogitsAgreeWithPyTorchAcrossRolls(t *testing.T) {
	python := pytorch(t)
	t.Parallel()
	m, truth := loaded(t), newOracle(3)
	stream, err := m.network.newStream(DefaultOptions(), truth.rules)
	must(t, err)
	var ticks [][]int
	var ours, theirs [][]float32
	for range 100 {
		pressed, logits := truth.choose(), make([]float32, tickFields*fieldValues)
		_, err := stream.predict(pressed, truth.state)
		must(t, err)
		must(t, m.device.Download(device.Bytes(logits), m.network.logits))
		ticks, ours = append(ticks, []int{int(pressed), truth.paddle, truth.x, truth.y, truth.gem, truth.score}), append(ours, logits)
		truth.tick(pressed)
	}

	play, err := json.Marshal(map[string]any{"rules": truth.rules, "ticks": ticks})
	must(t, err)
	command := exec.CommandContext(t.Context(), python, "testdata/logits.py")
	command.Env = append(os.Environ(), "PYTHONPATH="+examples+string(os.PathListSeparator)+pythonPackage)
	command.Stdin, command.Stderr = bytes.NewReader(play), t.Output()
	printed, err := command.Output()
	must(t, err)
	must(t, json.Unmarshal(printed, &theirs))

	worst := 0.0
	for tick := range ours {
		for i, logit := range ours[tick] {
			worst = max(worst, math.Abs(float64(logit-theirs[tick][i])))
		}
	}
	t.Logf("the logits differ by at most %.2g", worst)
	if !(worst <= 1e-4) {
		t.Error("that is more than 1e-4")
	}
}

// playFrames plays a world as the oracle would, and returns a checksum of each frame.
func playFrames(t *testing.T, m model.Model, world, ticks int) (sums []uint32) {
	host := host.NewHost(m, clock.New(), host.DefaultLimits())
	defer host.Close()
	info, err := host.Describe(t.Context(), input.Keyboard)
	must(t, err)
	must(t, host.Load(t.Context()))
	truth, inputs := newOracle(world), map[string]model.Value{}
	for i, rule := range ruleInputs {
		inputs[rule.Name] = model.Value{Text: rule.Choices[truth.rules[i]]}
	}
	player, err := host.Play(t.Context(), info, inputs, 0, input.Options{})
	must(t, err)
	picture, score := media.NewI420(info.Width, info.Height), 0
	for range ticks {
		pressed := truth.choose()
		if name := map[key]string{left: "a", right: "d"}[pressed]; name != "" {
			must(t, player.Input.Push(input.Event{At: player.Time() + time.Millisecond, Kind: input.KeyDown, Key: name}))
			must(t, player.Input.Push(input.Event{At: player.Time() + 20*time.Millisecond, Kind: input.KeyUp, Key: name}))
		}
		_, err := player.Step(t.Context(), func(frames media.Frames) (err error) {
			for i := 0; i < frames.Len() && err == nil; i++ {
				err = frames.ToI420(i, picture)
				sums = append(sums, crc32.ChecksumIEEE(picture.Pix))
			}
			return err
		})
		must(t, err)
		truth.tick(pressed)
		score = max(score, truth.score)
	}
	if score == 0 {
		t.Error("no gem was hit, so some sprites were never drawn")
	}
	return sums
}

func TestPyTorchWorkerPaintsTheSameFrames(t *testing.T) {
	worker := process.New(process.Options{
		Command: []string{pytorch(t), filepath.Join(examples, "tiny.py")},
		Logger:  slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	t.Parallel()
	native, err := New(DefaultOptions(), clock.New(), backend.CPU)
	must(t, err)
	const world, ticks = 5, 120
	ours, theirs := playFrames(t, native, world, ticks), playFrames(t, worker, world, ticks)
	if len(ours) != ticks*tickFrames || !slices.Equal(ours, theirs) {
		t.Errorf("the %d and %d frames differ", len(ours), len(theirs))
	}
}
