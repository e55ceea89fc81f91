package scenario

import (
	"maps"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/models/pattern"
)

// modelPreset is what a real model's own documentation says of it. Its cache is in latent frames.
type modelPreset struct {
	size                media.Size
	fps                 int64
	firstFrames, frames int
	stepTime            time.Duration
	cache               pattern.Cache
}

var modelPresets = map[string]modelPreset{
	"self-forcing":  {media.Size{Width: 832, Height: 480}, 16, 9, 12, 344 * time.Millisecond, pattern.Cache{Window: 21, Chunk: 3}},
	"lingbot-world": {media.Size{Width: 832, Height: 464}, 16, 9, 12, 629 * time.Millisecond, pattern.Cache{Sink: 3, Window: 15, Chunk: 3}},
	"omnidreams":    {media.Size{Width: 1280, Height: 704}, 30, 5, 8, 118 * time.Millisecond, pattern.Cache{Window: 6, Chunk: 2}},
}

// linkPresets are typical figures, not measurements of any one network.
var linkPresets = map[string]Link{
	"lan":              {Delay: 500 * time.Microsecond, Rate: 1e9, Queue: 50 * time.Millisecond},
	"wifi":             {Delay: 8 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.2, Rate: 50e6, Queue: 100 * time.Millisecond},
	"lte":              {Delay: 30 * time.Millisecond, Jitter: 15 * time.Millisecond, Loss: 0.5, Rate: 10e6, Queue: 300 * time.Millisecond},
	"bad-lte":          {Delay: 70 * time.Millisecond, Jitter: 50 * time.Millisecond, Loss: 3, Rate: 1.5e6, Reorder: 1, Queue: 500 * time.Millisecond},
	"intercontinental": {Delay: 90 * time.Millisecond, Jitter: 4 * time.Millisecond, Loss: 0.3, Rate: 30e6, Queue: 200 * time.Millisecond},
}

// Presets implements strictyaml.Presetter.
func (*Model) Presets() []string { return slices.Sorted(maps.Keys(modelPresets)) }

// UsePreset gives the pattern a real model's size, rates, step time and cache.
func (m *Model) UsePreset(name string) {
	preset := modelPresets[name]
	m.Size, m.FPS = preset.size, timeline.FPS(preset.fps)
	m.FirstFrames, m.Frames = preset.firstFrames, preset.frames
	m.StepTime, m.Cache = preset.stepTime, preset.cache
}

// Presets implements strictyaml.Presetter.
func (*Link) Presets() []string { return slices.Sorted(maps.Keys(linkPresets)) }

// UsePreset replaces the link.
func (l *Link) UsePreset(name string) { *l = linkPresets[name] }

// UsePreset changes every field.
func (c *LinkChange) UsePreset(name string) { *c = linkPresets[name].Change() }

// Presets implements strictyaml.Presetter.
func (*OneWay) Presets() []string { return new(Link).Presets() }

// UsePreset changes every field in one direction.
func (w *OneWay) UsePreset(name string) { *w = linkPresets[name].Change().OneWay }
