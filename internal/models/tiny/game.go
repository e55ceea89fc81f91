package tiny

import (
	"context"
	"image"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// state is all that the network predicts. Positions are in cells, and nothing in it is a speed.
type state struct{ paddle, x, y, gem, score int }

var firstState = state{paddle: 10, x: 4, y: 1, gem: 5}

// rules holds, for each of ruleInputs, the index of the choice.
type rules [3]int

// key is the player's part of a tick.
type key int

const (
	left key = iota
	noKey
	right
)

// keyOf takes the latest key of a window, so that a short tap is not lost.
func keyOf(sample *input.Sample) key {
	pressed := noKey
	for _, segment := range sample.Segments {
		for _, name := range segment.Keys {
			switch name {
			case "a":
				pressed = left
			case "d":
				pressed = right
			}
		}
	}
	return pressed
}

// game is one player's rollout. A step is one tick.
type game struct {
	model  *Model
	stream *stream
	scene  scene
	state  state
	// before is the game as the latest step found it.
	before struct {
		state state
		trail []image.Point
	}
}

func (g *game) Next() (frames int, ok bool) { return tickFrames, true }

func (g *game) Step(_ context.Context, step *model.Step) (model.Chunk, error) {
	began := g.model.clock.Now()
	g.before.state, g.before.trail = g.state, append(g.before.trail[:0], g.scene.trail...)
	next, err := g.stream.predict(keyOf(&step.Input), g.state)
	if err != nil {
		// The cache may hold part of the tick.
		return model.Chunk{}, model.Fatal(err)
	}
	predicted := g.model.clock.Now()
	sprites := g.scene.sprites(g.state, next)
	g.state = next
	frames, err := g.model.painter.paint(sprites)
	if err != nil {
		return model.Chunk{}, err
	}
	return model.Chunk{
		Frames:  frames,
		Release: frames.Release,
		Fields:  map[string]any{"score": next.score},
		Stages: []model.Stage{
			{Name: "network", Took: predicted.Sub(began)},
			{Name: "paint", Took: g.model.clock.Since(predicted)},
		},
	}, nil
}

// Rewind implements model.Rewinder.
func (g *game) Rewind(context.Context) error {
	g.state, g.scene.trail = g.before.state, append(g.scene.trail[:0], g.before.trail...)
	return g.stream.cache.Rewind()
}

func (g *game) Close() error { return g.stream.close() }
