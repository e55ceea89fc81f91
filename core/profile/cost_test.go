package profile_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/profile"
	"github.com/worldtick/worldtick/core/session"
)

// player feeds a profiler one session's claims and writes.
type player struct {
	profiler *profile.Profiler
	note     session.Note
	seq      uint32
}

func newPlayer(p *profile.Profiler, inputsPerStep int) *player {
	p.Observe(&session.Note{Kind: session.Placed, Origin: time.Unix(1_700_000_000, 0)})
	return &player{profiler: p, note: session.Note{Delivered: true, Arrivals: make([]input.Event, inputsPerStep)}}
}

func (p *player) play(inputs int) {
	note := &p.note
	for range inputs / len(note.Arrivals) {
		for i := range note.Arrivals {
			p.seq++
			note.At += 1_234_567
			note.Arrivals[i].Kind, note.Arrivals[i].Seq, note.Arrivals[i].At = input.KeyDown, p.seq, note.At
		}
		for _, kind := range []session.NoteKind{session.Stepping, session.Stepped, session.Played} {
			note.Kind, note.At = kind, note.At+7_654_321
			p.profiler.Observe(note)
		}
		note.Step++
	}
}

func TestOffAllocatesNothing(t *testing.T) {
	off := newPlayer(nil, 4)
	if allocations := testing.AllocsPerRun(10, func() { off.play(100) }); allocations != 0 || off.profiler.Close() != nil {
		t.Errorf("%v allocations", allocations)
	}
}

func TestMemoryIsFlatWhenNothingIsEverDelivered(t *testing.T) {
	if growth := heapGrowth(t, 150_000, 450_000, false); growth > 8 {
		t.Errorf("the heap grew by %.1f MB", growth)
	}
}

// heapGrowth returns the megabytes that more inputs add after the first.
func heapGrowth(t testing.TB, first, more int, delivered bool) float64 {
	p := open(t, os.DevNull)
	player := newPlayer(p, 4)
	player.note.Delivered = delivered
	heapAfter := func(inputs int) float64 {
		for range inputs / 1000 {
			player.play(1000)
			p.AwaitDisk()
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	growth := -heapAfter(first) + heapAfter(more)
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	return growth
}

// BenchmarkInputs times 20,000 inputs from opening a real file to closing it.
func BenchmarkInputs(b *testing.B) {
	const inputs = 20_000
	for _, c := range []struct {
		name    string
		perStep int
	}{{"1_a_step", 1}, {"8_a_step", 8}} {
		b.Run(c.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "profile.jsonl")
			for b.Loop() {
				p := open(b, path)
				newPlayer(p, c.perStep).play(inputs)
				err := p.Close()
				b.StopTimer()
				if info, statErr := os.Stat(path); err != nil || statErr != nil || info.Size() < inputs*450 || os.Remove(path) != nil {
					b.Fatalf("the profile is incomplete: %v, %v", err, statErr)
				}
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*inputs), "ns/input")
		})
	}
}

func BenchmarkOff(b *testing.B) {
	off := newPlayer(nil, 1)
	b.ReportAllocs()
	for b.Loop() {
		off.play(1)
	}
}

// BenchmarkTenMillion watches the heap over ten million inputs.
func BenchmarkTenMillion(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(heapGrowth(b, 100_000, 9_900_000, true), "MB-grown")
	}
}
