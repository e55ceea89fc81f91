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
	// before is the list as the latest write found it.
	list, before []int32
	// writes makes a token that is written again differ from the one that it replaces.
	writes int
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
	s.before, s.writes = append(s.before[:0], s.list...), s.writes+1
	for i := range s.sizes.Chunk {
		s.list = append(s.list, int32(s.writes*s.sizes.Chunk+i))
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

func (s *tokenStore) rewind() error {
	s.list = append(s.list[:0], s.before...)
	return s.cache.Rewind()
}

func (s *tokenStore) close() error { return s.device.Close() }
