package record

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/world"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

func parsed(t *testing.T, text []byte) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("recording", text)
	if err != nil {
		t.Fatalf("%v in\n%.3000s", err, text)
	}
	return s
}

// Under the eager policy a press's latency depends on its place in its window, so this holds the times too.
func TestReplayHasTheSessionsLatencies(t *testing.T) {
	folder := folder(t.TempDir())
	original := play(t, folder, tapTwentyTimes)
	var sum time.Duration
	for _, latency := range original.latencies {
		sum += latency
	}
	for _, fidelity := range []scenario.Fidelity{scenario.Core, scenario.Full} {
		s, err := scenario.Load(filepath.Join(string(folder), base+".yaml"))
		must(t, err)
		if s.Fidelity = fidelity; s.Server.EncodeTime != encodeTime {
			t.Errorf("encoding takes %v", s.Server.EncodeTime)
		}
		result, err := world.Run(world.Job{Name: "replay", Scenario: s})
		must(t, err)
		if !result.Passed() {
			t.Errorf("%s: %v", fidelity, result.Failures)
		}
		for metric, want := range map[string]float64{
			"player.latency.count": 20, "player.errors": 1, "player.event_acks": 1, "server.step_errors": 1,
			"player.latency.min":  slices.Min(original.latencies).Seconds(),
			"player.latency.max":  slices.Max(original.latencies).Seconds(),
			"player.latency.mean": sum.Seconds() / 20,
		} {
			if got := result.Metrics[metric]; math.Abs(got-want) > want/100 {
				t.Errorf("%s: %s is %v, and was %v", fidelity, metric, got, want)
			}
		}
	}
}

func TestStartInputsAreKept(t *testing.T) {
	disk := new(memory)
	play(t, disk, func(*session.Conn) { time.Sleep(time.Second) })
	inputs := parsed(t, disk.latest(base+".yaml")).Clients[0].Script[0].Inputs
	if inputs["prompt"] != awkwardPrompt || inputs["seed"] != "7" || inputs["image"] != base+"-upload1.png" ||
		!bytes.Equal(disk.latest(inputs["image"]), upload) {
		t.Errorf("the recording has %q", inputs)
	}
}

func TestFileIsValidWhereverAKillLeavesIt(t *testing.T) {
	disk := new(memory)
	play(t, disk, tapTwentyTimes)
	states, whole := disk.states[base+".yaml"], disk.latest(base+".yaml")
	if len(states) < 50 || len(whole) < 2*pageBytes {
		t.Fatalf("%d saves of %d bytes prove little", len(states), len(whole))
	}
	for _, state := range states {
		parsed(t, state)
	}
	for end := pageBytes; end < len(whole); end += pageBytes {
		parsed(t, whole[:end])
	}
}

func TestDiskNeverHoldsUpPlay(t *testing.T) {
	want := play(t, new(memory), tapTwentyTimes)
	writes := 0
	for name, disk := range map[string]*memory{
		"slow": {before: func() error { time.Sleep(time.Minute); return nil }},
		"full once": {before: func() error {
			if writes++; writes == 40 {
				return errors.New("no space left")
			}
			return nil
		}},
	} {
		if got := play(t, disk, tapTwentyTimes); !slices.Equal(got.frames, want.frames) {
			t.Errorf("%s: the frames played at other times", name)
		}
		script := parsed(t, disk.latest(base+".yaml")).Clients[0].Script
		if whole := script[len(script)-1].Do == scenario.Disconnect; whole != (name == "slow") {
			t.Errorf("%s: the recording ends with %v", name, script[len(script)-1])
		}
	}
}

func TestResetBeginsAPartWithWhatIsHeld(t *testing.T) {
	disk := new(memory)
	play(t, disk, func(conn *session.Conn) {
		act(conn, "keydown", "a")
		time.Sleep(3 * time.Second)
		conn.Message([]byte(`{"type":"reset"}`))
		time.Sleep(time.Second)
	})
	player := parsed(t, disk.latest(base+"-part2.yaml")).Clients[0]
	if held := player.Script[1]; held.Do != scenario.KeyDown || held.Key != "a" || player.Link.Delay != delay || len(disk.states) != 3 {
		t.Errorf("of %d files, the second part has %+v", len(disk.states), player)
	}
}

func TestLongSessionRollsOverAtTheSizeLimit(t *testing.T) {
	disk := new(memory)
	recorder := open(Options{Config: session.DefaultConfig(), Logger: slog.Default(), Link: func(int) (rtc.LinkStats, bool) {
		return rtc.LinkStats{}, false
	}}, disk)
	rate, sample := timeline.FPS(16), &input.Sample{Window: input.Window{Rate: timeline.FPS(16), Frames: 12}}
	recorder.Observe(&session.Note{Kind: session.Placed, Info: &model.Info{Width: 16, Height: 16, Rate: rate, Frames: 12}})
	recorder.Observe(&session.Note{Kind: session.Started, Shape: model.Shape{InputRate: rate, SteadyOutputFrames: 12}})
	for step := range 36_000 {
		at := time.Duration(step) * 10 * ms
		recorder.Observe(&session.Note{Kind: session.Stepping, At: at, Frames: 12, Sample: sample})
		recorder.Observe(&session.Note{Kind: session.StepFailed, At: at, Text: strings.Repeat("x", 300)})
	}
	recorder.Observe(&session.Note{Kind: session.Closed, At: time.Hour})
	must(t, recorder.Close(t.Context()))
	steps := 0
	for name := range disk.states {
		text := disk.latest(name)
		if steps += bytes.Count(text, []byte("step_took")); len(text) > scenario.MaxFileBytes {
			t.Errorf("%s has %d bytes", name, len(text))
		}
	}
	if len(disk.states) != 2 || steps != 36_000 {
		t.Errorf("%d files hold %d steps", len(disk.states), steps)
	}
}

func TestQueueForAStuckDiskIsBounded(t *testing.T) {
	release := make(chan struct{})
	w := newWriter(&memory{before: func() error { <-release; return errors.New("gone") }}, slog.New(slog.DiscardHandler))
	f, data := &file{name: "f"}, make([]byte, maxQueued/4)
	for range 10 {
		w.post(job{file: f, data: data})
	}
	if w.queued.Load() > maxQueued || !f.stopped.Load() {
		t.Errorf("%d bytes are queued", w.queued.Load())
	}
	close(release)
	must(t, w.close(t.Context()))
}

func TestLinkFollowsThePlayersReports(t *testing.T) {
	watch := newLinkWatch()
	good := watch.estimate(rtc.LinkStats{RTT: 100 * ms, Jitter: 4 * ms, Loss: 8.0 / 256, Target: 4e6})
	if good.Delay != 44*ms || good.Jitter != 12*ms || good.Loss != 3.1 || good.Rate != scenario.DefaultLink().Rate {
		t.Errorf("a good link is %+v", good)
	}
	for name, c := range map[string]struct {
		stats rtc.LinkStats
		want  scenario.Bitrate
	}{
		"a small video":  {rtc.LinkStats{Target: 150e3}, good.Rate},
		"a full path":    {rtc.LinkStats{Target: 700e3, Capacity: 820e3}, 850e3},
		"one that eased": {rtc.LinkStats{Target: 1e6, Capacity: 820e3}, good.Rate},
	} {
		if got := watch.estimate(c.stats).Rate; got != c.want {
			t.Errorf("%s has a rate of %v, want %v", name, got, c.want)
		}
	}
}

func TestFolderThatCannotBeWrittenIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, nil, 0o600))
	if _, err := Open(Options{Dir: path}); err == nil {
		t.Error("a file was taken for a folder")
	}
}
