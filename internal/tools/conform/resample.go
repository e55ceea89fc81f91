package conform

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/timeline"
)

const (
	maxCaseFrames  = 1_000_000
	maxCaseSeconds = 1e9
)

type resampleCase struct {
	FPS    float64 `json:"fps"`
	Start  float64 `json:"start"`
	Chunks []int   `json:"chunks"`
	Edges  []struct {
		T     *float64 `json:"t"`
		Event string   `json:"event"`
		Key   string   `json:"key"`
	} `json:"edges"`
	SupportedKeys []string `json:"supported_keys"`
	Axes          string   `json:"axes"`
}

func (*resampleCase) tolerance(_ map[string]any, key string) float64 {
	if key == "poses" {
		return 1e-5
	}
	return 1e-9
}

func (c *resampleCase) check() error {
	for i, edge := range c.Edges {
		if edge.T == nil || math.Abs(*edge.T-c.Start) > maxCaseSeconds {
			return fmt.Errorf(`edges[%d] needs a time "t" within %g s of the start`, i, maxCaseSeconds)
		}
	}
	total := 0
	for _, frames := range c.Chunks {
		if frames > maxCaseFrames-total {
			return fmt.Errorf("the chunks come to more than the limit of %d frames", maxCaseFrames)
		}
		total += max(frames, 0)
	}
	return nil
}

func (c *resampleCase) run(device.Device) (any, error) {
	pipeline, err := input.NewPipeline(c.spec(), input.Options{MaxEvents: len(c.Edges) + 1})
	if err != nil {
		return nil, refusal{err}
	}
	// Times count from the start, where nanoseconds round least.
	for i, edge := range c.Edges {
		at := time.Duration(math.Round((*edge.T - c.Start) * 1e9))
		if err := pipeline.Push(input.Event{At: at, Kind: edgeKind(edge.Event), Key: edge.Key}); err != nil {
			return nil, refusal{fmt.Errorf("edges[%d]: %w", i, err)}
		}
	}
	pipeline.Skip(0) // before the start no rollout runs, so no step is owed those taps
	chunks := []any{}
	window := input.Window{Rate: nearestRate(c.FPS)}
	for i, frames := range c.Chunks {
		window = window.Next(frames)
		sample, _, err := pipeline.Sample(window)
		if err != nil {
			return nil, refusal{fmt.Errorf("chunks[%d]: %w", i, err)}
		}
		chunks = append(chunks, c.describe(&sample))
	}
	return chunks, nil
}

func (c *resampleCase) spec() input.Spec {
	spec := input.Spec{Needs: []input.Need{input.Camera}, Camera: input.CameraSpec{Axes: input.Axes(c.Axes)}}
	if c.SupportedKeys == nil {
		spec.Keys = input.DefaultKeys()
	}
	for _, name := range c.SupportedKeys {
		spec.Keys = append(spec.Keys, input.Key{Name: input.NormalizeKey(name)})
	}
	return spec
}

func edgeKind(event string) input.Kind {
	if kind := input.Kind(strings.ToLower(strings.TrimSpace(event))); kind == input.KeyDown || kind == input.KeyUp {
		return kind
	}
	return "ignored"
}

// nearestRate takes the number as written: 29.97 here is not the NTSC fraction.
// It follows the continued fraction for as long as the terms fit a Rate.
func nearestRate(fps float64) timeline.Rate {
	const maxTerm = 1e9
	before, rate := timeline.Rate{Num: 0, Den: 1}, timeline.Rate{Num: 1, Den: 0}
	for rest := fps; rest > 0 && rate.Float() != fps; {
		whole := math.Floor(rest)
		if whole*float64(max(rate.Num, rate.Den)) > maxTerm-float64(max(before.Num, before.Den)) {
			break
		}
		before, rate = rate, timeline.Rate{Num: int64(whole)*rate.Num + before.Num, Den: int64(whole)*rate.Den + before.Den}
		rest = 1 / (rest - whole)
	}
	return rate
}

func (c *resampleCase) describe(sample *input.Sample) map[string]any {
	segments := make([]any, len(sample.Segments))
	for i, segment := range sample.Segments {
		segments[i] = map[string]any{
			"start": c.Start + segment.Start.Seconds(),
			"end":   c.Start + segment.End.Seconds(),
			"keys":  append([]string{}, segment.Keys...),
		}
	}
	times := make([]float64, len(sample.FrameTimes))
	for i, at := range sample.FrameTimes {
		times[i] = c.Start + at.Seconds()
	}
	return map[string]any{"segments": segments, "frame_times": times, "poses": sample.Poses}
}
