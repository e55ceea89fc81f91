package sim_test

import (
	"testing"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/pool"
	"github.com/worldtick/worldtick/internal/sim/world"
)

const onePlayer = `
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 400ms, every: 1730ms}
expect:
  - player.frames_wrong == 0
  - player.freezes == 0
`

func BenchmarkFull(b *testing.B) { benchmarkSpeed(b, "duration: 1m") }

func BenchmarkCore(b *testing.B) {
	benchmarkSpeed(b, "duration: 10m\nfidelity: core\nmodel: {size: 16x16}")
}

// benchmarkSpeed times whole runs as "worldtick-sim run" makes them, every check included.
func benchmarkSpeed(b *testing.B, settings string) {
	s, err := scenario.Parse("benchmark", []byte(settings+onePlayer))
	if err != nil {
		b.Fatal(err)
	}
	children := pool.New(1)
	defer children.Close()
	for b.Loop() {
		if result, err := children.Run(b.Context(), world.Job{Scenario: s}); err != nil || !result.Passed() {
			b.Fatalf("%v, %+v", err, result)
		}
	}
	b.ReportMetric(float64(b.N)*s.Duration.Seconds()/b.Elapsed().Seconds(), "x-realtime")
}
