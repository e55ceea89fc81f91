package kvcache

import (
	"errors"
	"fmt"
	"slices"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/tensor"
)

const maxLayers = 4096

// Config describes a cache.
type Config struct {
	// Sink and Window are in tokens.
	Sink, Window int
	// Layers is their number. 0 means 1.
	Layers int
	DType  tensor.DType
	// KeyShape is the shape of one chunk's keys, such as [1, 4680, 12, 128].
	KeyShape []int
	// ValueShape is the same for its values. Nil means KeyShape.
	ValueShape []int
	// Axis is the sequence axis, whose size in both shapes is the chunk's
	// tokens. A negative one counts from the end.
	Axis int
}

// Cache holds the keys and values of every layer in a device's memory. For each
// chunk call Begin, then for each layer Write or run a device.Store.
//
// The ring's position is in the device's memory too, so a graph recorded once
// stays right through every roll: Begin, then launch it.
type Cache struct {
	device device.Device
	arena  *device.Arena
	ring   Ring
	layers []device.Layer

	// These are reused, so that a step does not allocate.
	seek  device.Seek
	store device.Store
	queue [1]device.Op
}

// New allocates a cache. If that fails, nothing stays allocated.
func New(on device.Device, config Config) (*Cache, error) {
	if err := config.resolve(); err != nil {
		return nil, err
	}
	chunk := config.KeyShape[config.Axis]
	ring, err := NewRing(config.Sink, config.Window, chunk)
	if err != nil {
		return nil, err
	}
	arena := device.NewArena(on)
	cursor := arena.Zeros(device.Int32, device.CursorLen)
	layers := make([]device.Layer, config.Layers)
	for i := range layers {
		layers[i] = device.Layer{
			Keys:   arena.Zeros(config.DType, withTokens(config.KeyShape, config.Axis, ring.Capacity())...),
			Values: arena.Zeros(config.DType, withTokens(config.ValueShape, config.Axis, ring.Capacity())...),
			Axis:   config.Axis, Chunk: chunk, Cursor: cursor,
		}
	}
	if err := arena.Err(); err != nil {
		return nil, fmt.Errorf("a cache of %d tokens in %d layers: %w", ring.Capacity(), len(layers), err)
	}
	return &Cache{device: on, arena: arena, ring: ring, layers: layers, seek: device.Seek{Cursor: cursor}}, nil
}

// resolve fills in the defaults, and makes the axis count from the front.
func (c *Config) resolve() error {
	if c.ValueShape == nil {
		c.ValueShape = c.KeyShape
	}
	if c.Layers < 0 || c.Layers > maxLayers {
		return fmt.Errorf("a cache has 1 to %d layers, not %d", maxLayers, c.Layers)
	}
	c.Layers = max(c.Layers, 1)
	rank := len(c.KeyShape)
	if c.Axis < -rank || c.Axis >= rank {
		return fmt.Errorf("keys of shape %v have no axis %d", c.KeyShape, c.Axis)
	}
	c.Axis = (c.Axis + rank) % rank
	if len(c.ValueShape) != rank || c.ValueShape[c.Axis] != c.KeyShape[c.Axis] {
		return fmt.Errorf("keys %v and values %v must have the same rank, and as many tokens on axis %d",
			c.KeyShape, c.ValueShape, c.Axis)
	}
	return nil
}

func withTokens(shape []int, axis, tokens int) []int {
	shape = slices.Clone(shape)
	shape[axis] = tokens
	return shape
}

// Ring returns a copy of the cache's position.
func (c *Cache) Ring() *Ring {
	ring := c.ring
	return &ring
}

// Layer returns one layer, for device.Store and device.Attend. Like an index
// into a slice, it panics if there is no such layer.
func (c *Cache) Layer(layer int) device.Layer { return c.layers[layer] }

// Begin moves every layer to a chunk, by the rules of Ring.Begin.
func (c *Cache) Begin(index int) error {
	ring := c.ring
	if err := ring.Begin(index); err != nil {
		return err
	}
	return c.moveTo(&ring)
}

// Rewind undoes the latest chunk, by the rules of Ring.Rewind. It copies nothing.
func (c *Cache) Rewind() error { return c.ring.Rewind() }

// Reset forgets every token and keeps the memory, so recorded graphs stay valid.
func (c *Cache) Reset() error {
	ring := c.ring
	ring.Reset()
	return c.moveTo(&ring)
}

// moveTo changes the position on the host only if the device follows.
func (c *Cache) moveTo(ring *Ring) error {
	c.seek.Writes, c.seek.Visible = ring.Writes(), ring.Visible()
	c.queue[0] = &c.seek
	if err := c.device.Run(c.queue[:]...); err != nil {
		return err
	}
	c.ring = *ring
	return nil
}

// Write stores one layer's part of the chunk that Begin moved to.
func (c *Cache) Write(layer int, keys, values device.Array) error {
	if err := c.checkLayer(layer); err != nil {
		return err
	}
	if c.ring.Next() == 0 || c.ring.rewound {
		return errors.New("call the cache's Begin before Write")
	}
	c.store.Into, c.store.Keys, c.store.Values = c.layers[layer], keys, values
	c.queue[0] = &c.store
	return c.device.Run(c.queue[:]...)
}

// Prefill starts again from given keys and values, one array for each layer,
// such as an encoded first image. They may hold any number of tokens, and chunk
// 0 comes after them. If they are refused, the cache stays as it was.
func (c *Cache) Prefill(keys, values []device.Array) error {
	if len(keys) != len(c.layers) || len(values) != len(c.layers) {
		return fmt.Errorf("a cache of %d layers cannot start from keys for %d and values for %d",
			len(c.layers), len(keys), len(values))
	}
	axis := c.layers[0].Axis
	if axis >= len(keys[0].Shape) {
		return fmt.Errorf("keys %v have no axis %d", keys[0], axis)
	}
	ring, tokens := c.ring, keys[0].Shape[axis]
	if err := ring.Prefill(tokens); err != nil {
		return err
	}
	ops := []device.Op{&device.Seek{Cursor: c.seek.Cursor, Writes: ring.Writes(), Visible: ring.Visible()}}
	for i, layer := range c.layers {
		layer.Chunk = tokens
		ops = append(ops, &device.Store{Into: layer, Keys: keys[i], Values: values[i]})
	}
	if err := c.device.Run(ops...); err != nil {
		return err
	}
	c.ring = ring
	return nil
}

// Read downloads a layer and returns its visible tokens, oldest first. It is for
// tests and debugging: device.Attend reads the spans where they lie.
func (c *Cache) Read(layer int) (keys, values tensor.Tensor, err error) {
	if err = c.checkLayer(layer); err != nil {
		return keys, values, err
	}
	cached := &c.layers[layer]
	if keys, err = c.gather(cached, cached.Keys); err == nil {
		values, err = c.gather(cached, cached.Values)
	}
	return keys, values, err
}

func (c *Cache) gather(layer *device.Layer, array device.Array) (tensor.Tensor, error) {
	all := make([]byte, array.Bytes())
	if err := c.device.Download(all, array); err != nil {
		return tensor.Tensor{}, err
	}
	outer, slots, _ := layer.Split(array)
	token := len(all) / outer / slots
	visible := make([]byte, 0, outer*c.ring.Len()*token)
	for i := range outer {
		for _, span := range c.ring.Visible() {
			visible = append(visible, all[(i*slots+span.Slot)*token:][:span.Len*token]...)
		}
	}
	return tensor.Tensor{DType: array.DType, Shape: withTokens(array.Shape, layer.Axis, c.ring.Len()), Data: visible}, nil
}

func (c *Cache) checkLayer(layer int) error {
	if layer < 0 || layer >= len(c.layers) {
		return fmt.Errorf("the cache has layers 0 to %d, not %d", len(c.layers)-1, layer)
	}
	return nil
}

// Close frees the cache's memory. It may be called twice.
func (c *Cache) Close() error { return c.arena.Free() }
