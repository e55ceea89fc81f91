package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
)

// probed is what the probe prints.
type probed struct {
	FirstFrame float64 `json:"first_frame_ms"`
	Median     float64 `json:"latency_p50_ms"`
	P90        float64 `json:"latency_p90_ms"`
	LongestGap float64 `json:"longest_gap_ms"`
	CPU        float64 `json:"server_cpu_percent"`
	Memory     float64 `json:"server_rss_mb"`
	Errors     int     `json:"errors"`
	// Script has the presses and releases, in seconds from the first step.
	Script []struct {
		At      float64
		Do, Key string
	}
}

func firstFrame(p probed) float64 { return p.FirstFrame }
func p50(p probed) float64        { return p.Median }
func p90(p probed) float64        { return p.P90 }
func longestGap(p probed) float64 { return p.LongestGap }
func cpuPercent(p probed) float64 { return p.CPU }
func memoryMB(p probed) float64   { return p.Memory }

type probeRuns []probed

func (runs probeRuns) of(figure func(probed) float64) (figures []float64) {
	for _, run := range runs {
		figures = append(figures, figure(run))
	}
	return figures
}

func (runs probeRuns) keyToFrame() string {
	return spread(runs.of(p50), " ms") + ", p90 " + spread(runs.of(p90), "")
}

// runProbe measures a fresh server in each run.
func (b *bench) runProbe(ctx context.Context, flags string) (probeRuns, error) {
	if _, err := os.Stat(b.probe); err != nil {
		return nil, missing(fmt.Sprintf("the aiortc probe, which is not at %q; name it with 'make bench PROBE=FILE'", b.probe))
	}
	if err := b.needPython(ctx, "aiortc", "aiohttp", "numpy"); err != nil {
		return nil, err
	}
	for len(b.probed[flags]) < b.runs {
		run, err := b.probeOnce(ctx, flags)
		if err != nil {
			return nil, err
		}
		b.probed[flags] = append(b.probed[flags], run)
	}
	return b.probed[flags], nil
}

func (b *bench) probeOnce(ctx context.Context, flags string) (result probed, err error) {
	server, err := startServer(ctx, flags)
	if err != nil {
		return result, err
	}
	defer server.Kill()
	printed, err := output(ctx, b.python, b.probe,
		"--port", server.URL.Port(), "--pid", strconv.Itoa(server.PID()), "--presses", strconv.Itoa(b.presses))
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(printed, &result); err != nil || result.Median == 0 || result.Errors > 0 {
		return result, fmt.Errorf("the probe did not measure a clean session; it printed %s", printed)
	}
	return result, nil
}

// probeScenario has the server's settings, and none of its measured times. A start
// that outlasts the handshake pins the first step at one second.
const probeScenario = `
linger: 3s
server: {input_policy: %s}
model: {size: 832x480, start_time: 1s}
clients:
  player:
    link: {delay: 0s, rate: 10Gbit}
    script:
      - {at: 0s, do: connect}
`

// compareSimulator gives the simulator the keys of each run, at the times at which the probe pressed them.
func (b *bench) compareSimulator(ctx context.Context, policy string, runs probeRuns) error {
	var simulated, measured, off []float64
	for _, run := range runs {
		text := fmt.Appendf(nil, probeScenario, policy)
		for _, line := range run.Script {
			text = fmt.Appendf(text, "      - {at: %.4fs, do: %s, key: %s}\n", 1+line.At, line.Do, line.Key)
		}
		latency, err := simulatedMedian(ctx, text)
		if err != nil {
			return err
		}
		simulated, measured = append(simulated, latency), append(measured, run.Median-frameMS)
		off = append(off, 100*math.Abs(latency/(run.Median-frameMS)-1))
	}
	b.add(row{"Simulated key to frame, " + policy, ms(median(simulated)) + ", off by " + spread(off, "%"),
		"the probe less a frame " + ms(median(measured)), goal{"within 3%", median(off) <= 3}})
	return nil
}

func simulatedMedian(ctx context.Context, scenario []byte) (milliseconds float64, err error) {
	folder, err := os.MkdirTemp("", "worldtick-bench-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "probe.yaml")
	if err := os.WriteFile(path, scenario, 0o600); err != nil {
		return 0, err
	}
	printed, err := output(ctx, "bin/worldtick-sim", "run", "--json", path)
	if err != nil {
		return 0, err
	}
	var result struct{ Metrics map[string]float64 }
	err = json.Unmarshal(printed, &result)
	return 1000 * result.Metrics["player.latency.p50"], err
}
