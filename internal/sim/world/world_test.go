package world_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/pool"
	"github.com/worldtick/worldtick/internal/sim/world"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var children = pool.New(1)

func TestMain(m *testing.M) {
	defer children.Close()
	m.Run()
}

func run(t *testing.T, text string, files world.Files) *outcome.Result {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := children.Run(t.Context(), world.Job{Name: "test.yaml", Scenario: s, Files: files, KeepStory: true})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func report(result *outcome.Result) string {
	var text strings.Builder
	result.Explain(&text, "")
	return text.String()
}

func pass(t *testing.T, text string, files world.Files) *outcome.Result {
	t.Helper()
	result := run(t, text, files)
	if !result.Passed() {
		t.Fatal(report(result))
	}
	return result
}

func inBothFidelities(t *testing.T, name, text string, check func(t *testing.T, text string)) {
	for _, fidelity := range scenario.Full.Choices() {
		t.Run(name+" in "+fidelity, func(t *testing.T) { check(t, "fidelity: "+fidelity+"\n"+text) })
	}
}

func mustPass(t *testing.T, text string) { pass(t, text, world.Files{}) }

// The figures in each file are worked out by hand, in its comments.
func TestMetricsMeanWhatTheManualSays(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there is no test data")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		inBothFidelities(t, filepath.Base(path), string(text), mustPass)
	}
}

const tapping = `
clients:
  player:
    link: {%s}
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 400ms, every: 1730ms}
expect: [player.frames_wrong == 0, player.errors == 0, player.latency.count >= 1]
`

func TestUnusualModelsShowTheRightPicture(t *testing.T) {
	for _, options := range []string{
		"size: 1x1", "size: 1x7, dtype: uint8", "size: 17x33, layout: thwc, dtype: bfloat16", "size: 1000x2, layout: btchw",
		"size: 35x33, layout: bcthw, dtype: float16", "size: 3x3, layout: bvtchw, declare_layout: false",
		"fps: 29.97", "fps: 240, frames: 1, first_frames: 1, step_time: 0s, size: 32x32", "steady_output_frames: 1",
	} {
		inBothFidelities(t, options, fmt.Sprintf("duration: 5s\nmodel: {%s}"+tapping, options, ""), mustPass)
	}
}

func TestAPictureReadInTheWrongLayoutIsWrong(t *testing.T) {
	const tie = "duration: 2s\nfidelity: core\nmodel: {size: 3x3, layout: thwc, declare_layout: false}"
	metrics := run(t, fmt.Sprintf(tie+tapping, ""), world.Files{}).Metrics
	if shown := metrics["player.frames_shown"]; shown == 0 || metrics["player.frames_wrong"] != shown {
		t.Errorf("%v of %v frames were wrong", metrics["player.frames_wrong"], shown)
	}
}

// The viewer finds a key's frame by the stamp in its pixels, and the profiler by the server's word.
func TestTheProfileAgreesWithTheViewer(t *testing.T) {
	text := fmt.Sprintf("duration: 30s\nmodel: {step_jitter: 80ms}"+tapping, "delay: 40ms, jitter: 15ms, loss: 3%")
	inBothFidelities(t, "each key", text, func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "profile.jsonl")
		var seen []time.Duration
		for _, event := range pass(t, text, world.Files{Profile: path}).Story {
			if after, found := strings.CutPrefix(event.Text, "sees w after "); found {
				latency, _ := time.ParseDuration(after)
				seen = append(seen, latency)
			}
		}
		profiled := displaysIn(t, path)
		// The last report may be on its way when the run ends.
		if len(profiled) < 14 || len(profiled) > len(seen) || len(profiled) < len(seen)-1 {
			t.Fatalf("the viewer saw %d keys, and the profile has %d", len(seen), len(profiled))
		}
		for i, display := range profiled {
			var sum float64
			for _, seconds := range display.Stages {
				sum += seconds
			}
			if math.Abs(display.Seconds-seen[i].Seconds()) > 0.001 || math.Abs(sum-display.Seconds) > 0.001 {
				t.Errorf("the viewer saw key %d after %v, and the profile has %+v", i, seen[i], display)
			}
		}
	})
}

type display struct {
	Phase   string
	Seconds float64 `json:"duration_s"`
	Stages  map[string]float64
}

func displaysIn(t *testing.T, path string) (displays []display) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var record display
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		}
		if record.Phase == "input_to_display" {
			displays = append(displays, record)
		}
	}
	return displays
}

func TestTheTimelineFollowsAKeyToItsFrame(t *testing.T) {
	inBothFidelities(t, "first key", fmt.Sprintf("duration: 5s"+tapping, ""), func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "timeline.html")
		latency := pass(t, text, world.Files{HTML: path}).Metrics["player.latency.first"]
		page, _ := os.ReadFile(path)
		var data struct {
			Clients []struct {
				Lanes map[string][]struct {
					S     float64
					Stops []struct {
						Lane string
						At   float64
					}
				}
			}
		}
		if err := json.Unmarshal(regexp.MustCompile(`id="run">(.*)</script>`).FindSubmatch(page)[1], &data); err != nil {
			t.Fatal(err)
		}
		key := data.Clients[0].Lanes["Input"][0]
		if last := key.Stops[len(key.Stops)-1]; last.Lane != "Frames shown" || math.Abs(last.At-key.S-1000*latency) > 0.1 {
			t.Errorf("the viewer saw the key after %v s, and the page has %+v", latency, key)
		}
	})
}

func TestTheVideoHasEveryShownFrame(t *testing.T) {
	ffprobe := needs.Program(t, "ffprobe")
	inBothFidelities(t, "odd size", fmt.Sprintf("duration: 5s\nmodel: {size: 97x65}"+tapping, ""), func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "screen.mp4")
		shown := pass(t, text, world.Files{Video: path}).Metrics["player.frames_shown"]
		got, err := exec.CommandContext(t.Context(), ffprobe, "-v", "error", "-count_frames",
			"-show_entries", "stream=codec_name,width,height,nb_read_frames", "-of", "csv=p=0", path).CombinedOutput()
		if want := fmt.Sprintf("h264,98,66,%v\n", shown); err != nil || string(got) != want {
			t.Errorf("ffprobe says %q, %v; want %q", got, err, want)
		}
	})
}

func TestACrowdFailsOnceWithOneMembersEvents(t *testing.T) {
	result := run(t, `
duration: 3s
fidelity: core
server: {max_sessions: 1000}
model: {size: 2x2, frames: 2, first_frames: 2, fps: 2, step_time: 100us}
clients:
  fan:
    copies: 1000
    script: [{at: 0s, do: connect}]
expect:
  - fan.frames_shown >= 5
  - fan.frames_shown >= 100
`, world.Files{})
	if len(result.Failures) != 1 || result.Failures[0].Line != 12 || !strings.HasSuffix(result.Failures[0].Message, "(1000 of the crowd miss this)") {
		t.Fatal(report(result))
	}
	var actors []string
	for _, event := range result.Failures[0].Context {
		actors = append(actors, event.Who)
	}
	if actors = slices.Compact(slices.Sorted(slices.Values(actors))); len(actors) != 2 || actors[0] != "fan-1" {
		t.Errorf("the events are by %v, want fan-1 and its session", actors)
	}
}
