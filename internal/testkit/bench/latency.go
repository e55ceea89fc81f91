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

// frameMS is how long a frame lasts at 16 fps. The probe's aiortc shows a frame when the next one comes.
const frameMS = 1000.0 / 16

// probed is what the probe prints.
type probed struct {
	FirstFrame float64 `json:"first_frame_ms"`
	Median     float64 `json:"latency_p50_ms"`
	P90        float64 `json:"latency_p90_ms"`
	LongestGap float64 `json:"longest_gap_ms"`
	CPU        float64 `json:"server_cpu_percent"`
	Memory     float64 `json:"server_rss_mb"`
	Errors     int     `json:"errors"`
}

// stated marks a figure of flashdreams, which is not run here. docs/performance.md says how it was measured.
func stated(figure string) string { return "flashdreams " + figure + " (stated)" }

func (b *bench) latency(ctx context.Context) error {
	if _, err := os.Stat(b.probe); err != nil {
		return missing(fmt.Sprintf("the aiortc probe, which is not at %q; name it with 'make bench PROBE=FILE'", b.probe))
	}
	if err := b.needPython(ctx, "aiortc", "aiohttp", "numpy"); err != nil {
		return err
	}
	aligned, err := b.runProbe(ctx, "aligned")
	if err != nil {
		return err
	}
	eager, err := b.runProbe(ctx, "eager")
	if err != nil {
		return err
	}
	// Rows that are not about a policy take the worse of the two runs.
	first, cpu, memory := max(aligned.FirstFrame, eager.FirstFrame), max(aligned.CPU, eager.CPU), max(aligned.Memory, eager.Memory)
	b.add(
		row{"Key to frame, aligned", ms(aligned.Median) + ", p90 " + number(aligned.P90), stated("1145 ms"), atMost(aligned.Median, 1110, " ms")},
		row{"Key to frame, eager", ms(eager.Median) + ", p90 " + number(eager.P90), stated("1145 ms"), atMost(eager.Median, 790, " ms")},
		row{"Longest gap between frames, eager", ms(eager.LongestGap), "aligned " + ms(aligned.LongestGap),
			goal{"under a frame more", eager.LongestGap < aligned.LongestGap+frameMS}},
		row{"Connect to first frame", ms(first), stated("1247 ms"), atMost(first, 450, " ms")},
		row{"Server CPU", fmt.Sprintf("%.1f%% of a core", cpu), stated("26%"), atMost(cpu, 11, "%")},
		row{"Server memory", number(memory) + " MB", "", atMost(memory, 200, " MB")},
	)
	if err := b.compareSimulator(ctx, "aligned", aligned); err != nil {
		return err
	}
	return b.compareSimulator(ctx, "eager", eager)
}

func (b *bench) runProbe(ctx context.Context, policy string) (result probed, err error) {
	s, err := startServer(ctx, patternModel+" --input-policy "+policy)
	if err != nil {
		return result, err
	}
	defer s.stop()
	printed, err := output(ctx, b.python, b.probe, "--port", s.url.Port(), "--pid", strconv.Itoa(s.command.Process.Pid))
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(printed, &result); err != nil || result.Median == 0 || result.Errors > 0 {
		return result, fmt.Errorf("the probe did not measure a clean session; it printed %s", printed)
	}
	return result, nil
}

// probeScenario is the probe's setting. Its 20 taps fall evenly over an input window, as the probe's do.
const probeScenario = `
duration: 50s
server: {input_policy: %s}
model: {size: 832x480}
clients:
  player:
    link: {delay: 0s, rate: 10Gbit}
    script:
      - {at: 0s, do: connect}
      - {at: 3020ms, do: tap, key: w, hold: 100ms, every: 2287500us, times: 20}
`

func (b *bench) compareSimulator(ctx context.Context, policy string, measured probed) error {
	folder, err := os.MkdirTemp("", "worldtick-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "probe.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, probeScenario, policy), 0o600); err != nil {
		return err
	}
	printed, err := output(ctx, "bin/worldtick-sim", "run", "--json", path)
	if err != nil {
		return err
	}
	var result struct{ Metrics map[string]float64 }
	if err := json.Unmarshal(printed, &result); err != nil {
		return err
	}
	simulated, want := 1000*result.Metrics["player.latency.p50"], measured.Median-frameMS
	off := 100 * (simulated/want - 1)
	b.add(row{"Simulated key to frame, " + policy, fmt.Sprintf("%s, %+.1f%%", ms(simulated), off),
		"the probe less a frame " + ms(want), goal{"within 5%", math.Abs(off) <= 5}})
	return nil
}
