package kvcache_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/internal/testkit/devicetest"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

// ringTrial applies a ring's spans to a slice, beside a plain list of all tokens.
type ringTrial struct {
	kvcache.Ring
	sink, window, chunk int
	slots, all          []int
	lastID              int
}

func newRingTrial(sink, window, chunk int) (*ringTrial, error) {
	ring, err := kvcache.NewRing(sink, window, chunk)
	return &ringTrial{Ring: ring, sink: sink, window: window, chunk: chunk, slots: make([]int, sink+window)}, err
}

func (r *ringTrial) step(rewrite bool) error {
	index := r.Next()
	if rewrite && index > 0 {
		index, r.all = index-1, r.all[:len(r.all)-r.chunk]
	}
	if err := r.Begin(index); err != nil {
		return err
	}
	return r.write(r.chunk)
}

func (r *ringTrial) write(count int) error {
	for range count {
		r.lastID++
		r.all = append(r.all, r.lastID)
	}
	written := 0
	for _, span := range r.Writes() {
		written += copy(r.slots[span.Slot:span.Slot+span.Len], r.all[len(r.all)-count+span.Token:])
	}
	var got, placed []int
	for _, span := range r.Visible() {
		got = append(got, r.slots[span.Slot:span.Slot+span.Len]...)
	}
	for _, position := range r.Positions() {
		placed = append(placed, r.all[position])
	}
	want := devicetest.Visible(r.all, r.sink, r.window)
	if !slices.Equal(got, want) || !slices.Equal(placed, want) || r.Len() != len(want) || written > count {
		return fmt.Errorf("sink %d, window %d, chunk %d: wrote %d slots, sees %v, at its positions %v, want %v",
			r.sink, r.window, r.chunk, written, got, placed, want)
	}
	return nil
}

func TestEverySmallRingFollowsAList(t *testing.T) {
	const most = 12
	for sizes := range (most + 1) * (most + 1) {
		sink, window := sizes/(most+1), sizes%(most+1)
		for chunk := 1; chunk <= sink+window; chunk++ {
			trial, err := newRingTrial(sink, window, chunk)
			// Every other step rewrites. The rest fill the sink and take the ring through each phase twice.
			for step := 0; err == nil && step < 2*(sink+2*window+2); step++ {
				err = trial.step(step%2 == 1)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAnyRingFollowsAList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sink := rapid.IntRange(0, 200).Draw(t, "sink")
		window := rapid.IntRange(max(1-sink, 0), 500).Draw(t, "window")
		trial, err := newRingTrial(sink, window, rapid.IntRange(1, sink+window).Draw(t, "chunk"))
		for _, action := range rapid.SliceOfN(rapid.IntRange(0, 19), 1, 200).Draw(t, "actions") {
			switch {
			case err != nil:
			case action == 19:
				trial.Reset()
				trial.all = nil
				err = trial.write(0)
			case action == 14 && trial.Next() > 0:
				if trial.all, err = trial.all[:len(trial.all)-trial.chunk], trial.Rewind(); err == nil {
					err = trial.step(false)
				}
			case action == 18:
				tokens := rapid.IntRange(1, 1500).Draw(t, "prefill")
				if trial.all, err = nil, trial.Prefill(tokens); err == nil {
					err = trial.write(tokens)
				}
			default:
				err = trial.step(action > 14)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestRingRollsPast32Bits(t *testing.T) {
	const sink, window, chunk, steps = 5, 1_000_003, 999_983, 10_000
	ring, err := kvcache.NewRing(sink, window, chunk)
	for i := 0; err == nil && i < steps; i++ {
		err = ring.Begin(i)
	}
	if positions := ring.Positions(); err != nil || len(positions) != sink+window ||
		positions[sink-1] != sink-1 || positions[sink] != chunk*steps-window {
		t.Fatalf("got %v with spans %v", err, ring.Visible())
	}
}

func TestRingRefusals(t *testing.T) {
	for _, sizes := range [][3]int{{-1, 4, 1}, {4, -1, 1}, {0, 0, 1}, {0, 4, 0}, {2, 3, 6}, {math.MaxInt, math.MaxInt, 1}} {
		if _, err := kvcache.NewRing(sizes[0], sizes[1], sizes[2]); err == nil {
			t.Errorf("sizes %v were taken", sizes)
		}
	}
	ring, _ := kvcache.NewRing(1, 4, 2)
	for next := range 3 {
		before := ring
		for _, index := range []int{-1, next - 2, next + 1} {
			if ring.Begin(index) == nil || ring != before {
				t.Errorf("chunk %d was taken, or changed the ring, with %d next", index, next)
			}
		}
		check(ring.Begin(next))
	}
}

func TestOnlyTheLatestChunkCanBeRewound(t *testing.T) {
	ring, _ := kvcache.NewRing(1, 4, 2)
	if ring.Rewind() == nil {
		t.Error("an empty ring was rewound")
	}
	check(ring.Begin(0))
	check(ring.Begin(1))
	check(ring.Rewind())
	if before := ring; ring.Next() != 1 || ring.Rewind() == nil || ring.Begin(0) == nil || ring.Begin(2) == nil || ring != before {
		t.Errorf("after a rewind, the ring took something other than chunk 1: %+v", ring)
	}
}
