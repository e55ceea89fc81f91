package host

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

func TestAnHourOfSoundEndsWithItsPicture(t *testing.T) {
	info := &model.Info{Rate: timeline.Rate{Num: 30000, Den: 1001}, Audio: model.Audio{Rate: 8000, Channels: 2}}
	var track soundtrack
	total := 0
	for chunk := range 108_000 / 12 {
		sound, ends := track.cut(info, make([]float32, 6000+chunk%3*500), 12) // too little and too much
		if total += len(sound); ends[11] != len(sound) || len(track.carry) > 2*160 {
			t.Fatalf("chunk %d: %d samples end at %v, and %d are carried", chunk, len(sound), ends, len(track.carry))
		}
	}
	if want := 2 * 8 * 3_603_600; total != want {
		t.Errorf("%d samples, want %d", total, want)
	}
}

func TestSoundIsCarriedOverPaddedAndMadeSafe(t *testing.T) {
	info := &model.Info{Rate: timeline.FPS(4000), Audio: model.Audio{Rate: 8000, Channels: 1}}
	var track soundtrack
	first, _ := track.cut(info, []float32{float32(math.NaN()), -7, 0.5}, 1)
	second, _ := track.cut(info, nil, 1)
	if got := slices.Concat(first, second); !slices.Equal(got, []float32{0, -1, 0.5, 0}) {
		t.Error(got)
	}
}

func TestAWarmUpLastsUntilStepTimesSettle(t *testing.T) {
	info := &model.Info{Rate: timeline.FPS(16), Frames: 12}
	for name, c := range map[string]struct {
		slow []int
		want int
	}{
		"no compiling":        {nil, 3},
		"again when it rolls": {[]int{0, 7}, 12},
		"evenly at first":     {[]int{0, 1, 2, 3}, 12},
		"late":                {[]int{0, 10, 13}, 17},
	} {
		var took []time.Duration
		for !Settled(info, took) {
			if took = append(took, 300*time.Millisecond); slices.Contains(c.slow, len(took)-1) {
				took[len(took)-1] = 5 * time.Second
			}
		}
		if len(took) != c.want {
			t.Errorf("%s: %d chunks, want %d", name, len(took), c.want)
		}
	}
}
