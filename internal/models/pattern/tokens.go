package pattern

import (
	"bytes"
	"errors"
	"slices"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
)

// tokenStore writes numbered tokens through the real cache, and keeps a plain
// list beside it that says what the cache should hold.
type tokenStore struct {
	sizes  Cache
	device device.Device
	cache  *kvcache.Cache
	chunk  device.Array
	list   []int32
}

func newTokenStore(sizes Cache) (*tokenStore, error) {
	cpu := device.NewCPU(0)
	arena := device.NewArena(cpu)
	chunk := arena.Zeros(device.Int32, sizes.Chunk)
	cache, err := kvcache.New(cpu, kvcache.Config{
		Sink: sizes.Sink, Window: sizes.Window, DType: device.Int32, KeyShape: chunk.Shape,
	})
	if err := errors.Join(arena.Err(), err); err != nil {
		return nil, errors.Join(err, cpu.Close())
	}
	return &tokenStore{sizes: sizes, device: cpu, cache: cache, chunk: chunk}, nil
}

// write appends a chunk. It reports whether that pushed a token out, and
// whether the cache now differs from the list. A cache that fails differs.
func (s *tokenStore) write(index int) (rolled, mismatch bool) {
	for i := range s.sizes.Chunk {
		s.list = append(s.list, int32(1+index*s.sizes.Chunk+i))
	}
	err := errors.Join(
		s.device.Upload(s.chunk, device.Bytes(s.list[len(s.list)-s.sizes.Chunk:])),
		s.cache.Begin(index),
		s.cache.Write(0, s.chunk, s.chunk),
	)
	if extra := len(s.list) - s.sizes.Sink - s.sizes.Window; extra > 0 {
		s.list, rolled = slices.Delete(s.list, s.sizes.Sink, s.sizes.Sink+extra), true
	}
	cachedKeys, cachedValues, readErr := s.cache.Read(0)
	want := device.Bytes(s.list)
	return rolled, err != nil || readErr != nil || !bytes.Equal(cachedKeys.Data, want) || !bytes.Equal(cachedValues.Data, want)
}

func (s *tokenStore) close() error { return s.device.Close() }
