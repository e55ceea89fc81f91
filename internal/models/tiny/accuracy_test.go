package tiny

import (
	"os"
	"testing"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/models/backend"
)

const (
	worlds       = 8
	ticksPerHour = 36_000
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loaded(t testing.TB) *Model {
	t.Helper()
	m, err := New(DefaultOptions(), clock.New(), backend.CPU)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	must(t, m.Load(t.Context()))
	return m
}

// accuracy shows the network true play in every world, and returns the share of ticks that it got wholly right.
func accuracy(t *testing.T, m *Model, options Options, ticks int) float64 {
	right := 0
	for world := range worlds {
		truth := newOracle(world)
		stream, err := m.network.newStream(options, truth.rules)
		must(t, err)
		for range ticks {
			pressed := truth.choose()
			predicted, err := stream.predict(pressed, truth.state)
			must(t, err)
			if truth.tick(pressed); predicted == truth.state {
				right++
			}
		}
		must(t, stream.close())
	}
	return float64(right) / float64(worlds*ticks)
}

func TestHeldOutPlayNeedsTheWindowAndTheSink(t *testing.T) {
	m := loaded(t)
	for _, c := range []struct {
		name        string
		options     Options
		least, most float64
	}{
		{"whole cache", DefaultOptions(), 0.999, 1},
		{"window cut to one tick", Options{Sink: 3, Window: 3}, 0, 0.6},
		{"sink overwritten", Options{Sink: 0, Window: 13}, 0, 0.8},
	} {
		got := accuracy(t, m, c.options, 250)
		t.Logf("%s: %.2f%% of ticks right", c.name, 100*got)
		if got < c.least || got > c.most {
			t.Errorf("%s: want between %v and %v", c.name, c.least, c.most)
		}
	}
}

// The network is fed its own predictions, as in play, and must never leave the true game.
// With WORLDTICK_SOAK set it plays an hour in every world.
func TestAnHourOfPlayDoesNotDecay(t *testing.T) {
	m, first := loaded(t), worlds-1
	if os.Getenv("WORLDTICK_SOAK") != "" {
		first = 0
	}
	for world := first; world < worlds; world++ {
		truth, now, gems, misses := newOracle(world), firstState, 0, 0
		stream, err := m.network.newStream(DefaultOptions(), truth.rules)
		must(t, err)
		for tick := range ticksPerHour {
			pressed, before := truth.choose(), now
			now, err = stream.predict(pressed, before)
			must(t, err)
			if truth.tick(pressed); now != truth.state {
				t.Fatalf("rules %v, tick %d: %+v led to %+v, want %+v", truth.rules, tick, before, now, truth.state)
			}
			if now.gem != before.gem {
				gems++
			}
			if now.y == 13 {
				misses++
			}
		}
		t.Logf("rules %v: %d gems and %d misses", truth.rules, gems, misses)
		if gems < 50 || misses < 50 {
			t.Error("the play is too dull to prove anything")
		}
	}
}

func TestClosedRolloutGivesItsMemoryBack(t *testing.T) {
	m := loaded(t)
	before := m.device.InUse()
	rollout, err := m.Start(t.Context(), model.Start{})
	must(t, err)
	if m.device.InUse() == before {
		t.Error("a rollout took no memory")
	}
	if must(t, rollout.Close()); m.device.InUse() != before {
		t.Errorf("%d bytes are left over", m.device.InUse()-before)
	}
}

func BenchmarkStep(b *testing.B) {
	rollout, err := loaded(b).Start(b.Context(), model.Start{})
	must(b, err)
	for b.Loop() {
		chunk, err := rollout.Step(b.Context(), &model.Step{Frames: tickFrames})
		must(b, err)
		chunk.Release()
	}
}
