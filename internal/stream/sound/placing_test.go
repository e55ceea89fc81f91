package sound

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/worldtick/worldtick/core/model"
)

func encoder(t *testing.T, channels int) *Encoder {
	e, err := NewEncoder(model.Audio{Rate: Rate, Channels: channels}, Live)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func TestOnlyMonoAndStereoAreTaken(t *testing.T) {
	for _, format := range []model.Audio{{Rate: 0, Channels: 1}, {Rate: 8000}, {Rate: 8000, Channels: 3}} {
		if _, err := NewEncoder(format, Live); err == nil || err.Error()[:13] != "cannot encode" {
			t.Errorf("%+v: %v", format, err)
		}
	}
}

func TestSamplesArePlacedByTheirTime(t *testing.T) {
	// The first 80 samples begin at 307 ticks, which is rounded to 300, and end at 450.
	for name, test := range map[string]struct {
		at            int64
		waiting, last int
	}{
		"next": {450, 180, 100}, "a little late": {450 + slack, 180, 100}, "a little early": {450 - slack, 180, 100},
		"after a gap": {450 + maxFilled, 660, 100}, "after a stall": {451 + maxFilled, 100, 100},
		"overlapping": {450 - 120, 116, 36}, "wholly past": {0, 80, 0},
	} {
		e := encoder(t, 2)
		_ = e.Write(307, slices.Repeat([]float32{float32(math.NaN()), 0}, 80), nil)
		_ = e.Write(test.at, slices.Repeat([]float32{7, -7}, 100), nil)
		want := slices.Concat(make([]float32, 2*(test.waiting-test.last)), slices.Repeat([]float32{1, -1}, test.last))
		if !slices.Equal(e.pending, want) {
			t.Errorf("%s: %d samples wait, want %d of which %d sound", name, len(e.pending)/2, test.waiting, test.last)
		}
	}
}

func TestFillAndFlushLeaveNoGap(t *testing.T) {
	e := encoder(t, 1)
	var times []int64
	emit := func(p Packet) { times = append(times, p.Ticks+e.delay) }
	if _ = e.Flush(emit); len(times) > 0 {
		t.Error("there was nothing to flush")
	}
	_ = e.Fill(2*PacketTicks, emit)
	whole := len(times)
	_ = e.Fill(PacketTicks, emit)
	_ = e.Fill(3*PacketTicks-e.delay, emit)
	if _ = e.Flush(emit); whole != 2 || !slices.Equal(times, []int64{0, PacketTicks, 2 * PacketTicks}) {
		t.Errorf("packets at %v, %d of them at once", times, whole)
	}
}

func TestTheBitrateFollowsItsLimitWithinBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, test := range []struct{ channels, limit, want int }{{1, 0, 64_000}, {2, 0, 96_000}, {2, 1e6, 96_000}, {1, 40_000, 40_000}, {1, 1, 16_000}} {
		e, bits, noise := encoder(t, test.channels), 0, make([]float32, Rate/2*test.channels)
		for i := range noise {
			noise[i] = random.Float32() - 0.5
		}
		if test.limit > 0 {
			e.LimitBitrate(test.limit)
		}
		_ = e.Write(0, noise, func(p Packet) { bits += 8 * len(p.Data) })
		if math.Abs(float64(2*bits-test.want)) > 0.12*float64(test.want) {
			t.Errorf("%+v: got %d bit/s", test, 2*bits)
		}
	}
}
