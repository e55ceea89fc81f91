// Package tiny is a bat-and-ball game whose next state comes from a small trained
// transformer. It can see motion only through the cache's window, and the
// rules of its world only through the sink.
//
// The PyTorch version, the training and the art are in the examples of the Python package.
package tiny

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/models/backend"
)

//go:embed assets
var assets embed.FS

const (
	maxRollouts = 64
	maxTokens   = 4096
)

// ruleInputs are in the order of their tokens.
var ruleInputs = []model.StartInput{
	{Name: "sides", Label: "Sides", Kind: model.ChoiceInput, Choices: []string{"walls", "portals"}},
	{Name: "floor", Label: "Floor", Kind: model.ChoiceInput, Choices: []string{"grip", "ice"}},
	{Name: "keys", Label: "Keys", Kind: model.ChoiceInput, Choices: []string{"normal", "mirrored"}},
}

// Options are the keys of --model-opt.
type Options struct {
	// FPS sets the game's pace too: a tick is three frames.
	FPS timeline.Rate `yaml:"fps"`
	// Sink and Window are in tokens. Other sizes than those trained on show what the cache is for.
	Sink   int `yaml:"sink"`
	Window int `yaml:"window"`
}

// DefaultOptions returns ten ticks a second, and the cache that the network was trained on.
func DefaultOptions() Options { return Options{FPS: timeline.FPS(30), Sink: 3, Window: 10} }

// Validate reports options that cannot work.
func (o *Options) Validate() error {
	switch {
	case o.Sink < 0 || o.Sink > maxTokens:
		return fmt.Errorf("sink is %d; it must be between 0 and %d", o.Sink, maxTokens)
	case o.Window < chunkTokens || o.Window > maxTokens:
		return fmt.Errorf("window is %d; it must be between one tick's %d tokens and %d", o.Window, chunkTokens, maxTokens)
	}
	return nil
}

// Model runs the network and paints its game on one device.
type Model struct {
	options Options
	clock   clock.Clock
	open    backend.Opener
	device  device.Device
	network *network
	painter *painter
}

// New returns the model, or the error of Options.Validate. Load calls open.
func New(options Options, clk clock.Clock, open backend.Opener) (*Model, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	return &Model{options: options, clock: clk, open: open}, nil
}

// Describe implements model.Model.
func (m *Model) Describe(context.Context) (model.Info, error) {
	return model.Info{
		Name:         "tiny",
		Description:  "Bounce the ball onto the pink gem. A small transformer decides every move.",
		Width:        frameWidth,
		Height:       frameHeight,
		Rate:         m.options.FPS,
		Frames:       tickFrames,
		Input:        input.Spec{Keys: []input.Key{{Name: "a", Label: "Left"}, {Name: "d", Label: "Right"}}},
		MaxRollouts:  maxRollouts,
		WarmupChunks: 1,
		Rewinds:      true,
		StartInputs:  ruleInputs,
	}, nil
}

// Load implements model.Model.
func (m *Model) Load(context.Context) error {
	opened, err := m.open()
	if err != nil {
		return err
	}
	m.device = opened
	arena := device.NewArena(opened)
	var networkErr, painterErr error
	m.network, networkErr = loadNetwork(opened, arena)
	m.painter, painterErr = loadPainter(opened, arena)
	return errors.Join(networkErr, painterErr, arena.Err())
}

// Start implements model.Model.
func (m *Model) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	var chosen rules
	for i, rule := range ruleInputs {
		chosen[i] = max(slices.Index(rule.Choices, start.Inputs[rule.Name].Text), 0)
	}
	stream, err := m.network.newStream(m.options, chosen)
	if err != nil {
		return nil, err
	}
	return &game{model: m, stream: stream, scene: scene{rules: chosen}, state: firstState}, nil
}

// Close implements model.Model.
func (m *Model) Close() error {
	if m.device == nil {
		return nil
	}
	return m.device.Close()
}
