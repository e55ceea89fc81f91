package conform

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/tensor"
)

// idBytes is the width of a token: its id as an int64.
const idBytes = 8

type cacheCase struct {
	Sink   int       `json:"sink"`
	Window int       `json:"window"`
	Chunk  int       `json:"chunk"`
	Ops    []cacheOp `json:"ops"`
}

type cacheOp struct {
	Index  *int    `json:"chunk_index"`
	Tokens []int64 `json:"tokens"`
	Reset  bool    `json:"reset"`
}

func (*cacheCase) tolerance(map[string]any, string) float64 { return 0 }

func (c *cacheCase) check() error {
	for i, op := range c.Ops {
		if op.Reset == (op.Index != nil) || op.Reset == (op.Tokens != nil) {
			return fmt.Errorf(`ops[%d] needs either "chunk_index" and "tokens", or "reset": true`, i)
		}
	}
	return nil
}

func (c *cacheCase) run(on device.Device) (_ any, err error) {
	run := cacheRun{device: on, arena: device.NewArena(on)}
	run.cache, err = kvcache.New(on, kvcache.Config{
		Sink: c.Sink, Window: c.Window, Layers: 2, DType: tensor.Uint8, KeyShape: []int{c.Chunk, idBytes},
	})
	if err != nil {
		return nil, refusalIf(true, err)
	}
	defer func() {
		if closeErr := run.close(); closeErr != nil {
			err = closeErr
		}
	}()
	if err := run.record(c.Chunk); err != nil {
		return nil, err
	}
	visible := [][]int64{}
	for i, op := range c.Ops {
		if err := run.apply(op); err != nil {
			return nil, refusalIf(i == len(c.Ops)-1, fmt.Errorf("ops[%d]: %w", i, err))
		}
		if !op.Reset {
			ids, err := run.read()
			if err != nil {
				return nil, fmt.Errorf("after ops[%d]: %w", i, err)
			}
			visible = append(visible, ids)
		}
	}
	return visible, nil
}

// cacheRun fills layer 0 by plain writes, and layer 1 by replaying one graph.
type cacheRun struct {
	device device.Device
	arena  *device.Arena
	cache  *kvcache.Cache
	chunk  device.Array
	graph  device.Graph
}

func (r *cacheRun) record(tokens int) (err error) {
	r.chunk = r.arena.Zeros(tensor.Uint8, tokens, idBytes)
	if err = r.arena.Err(); err == nil {
		r.graph, err = r.device.Record(&device.Store{Into: r.cache.Layer(1), Keys: r.chunk, Values: r.chunk})
	}
	return err
}

func (r *cacheRun) apply(op cacheOp) error {
	if op.Reset {
		return r.cache.Reset()
	}
	if err := r.cache.Begin(*op.Index); err != nil {
		return err
	}
	ids, err := binary.Append(nil, binary.LittleEndian, op.Tokens)
	if err != nil {
		return err
	}
	// The case's own count goes to the cache, so that it is the cache that refuses a wrong one.
	scratch := device.NewArena(r.device)
	given := scratch.Upload(ids, tensor.Uint8, len(op.Tokens), idBytes)
	if err := scratch.Err(); err != nil {
		return err
	}
	if err := r.cache.Write(0, given, given); err != nil {
		return errors.Join(err, scratch.Free())
	}
	return errors.Join(r.device.Run(&device.Copy{Out: r.chunk, In: given}), r.graph.Launch(), scratch.Free())
}

func (r *cacheRun) read() ([]int64, error) {
	keys, values, err := r.cache.Read(0)
	if err != nil {
		return nil, err
	}
	replayedKeys, replayedValues, err := r.cache.Read(1)
	if err != nil {
		return nil, err
	}
	for _, other := range []tensor.Tensor{values, replayedKeys, replayedValues} {
		if !bytes.Equal(keys.Data, other.Data) {
			return nil, errors.New("the keys, the values and their replay by a graph do not agree")
		}
	}
	ids := make([]int64, keys.Shape[0])
	_, err = binary.Decode(keys.Data, binary.LittleEndian, ids)
	return ids, err
}

func (r *cacheRun) close() error {
	var err error
	if r.graph != nil {
		err = r.graph.Free()
	}
	return errors.Join(err, r.arena.Free(), r.cache.Close())
}
