package pattern

import (
	"math"
)

const (
	beepPitch = 1000 // Hz
	beepLevel = 0.5
)

// beeps marks one frame in each second or so, and never two in a row.
func (o *Options) beeps(frame int) bool {
	return o.Audio != nil && frame%max(int(math.Round(o.FPS.Float())), 2) == 0
}

// sound returns the samples of the frames from first on: a tone through each marked frame, and silence.
func (o *Options) sound(first int, stamps []Stamp) []float32 {
	if o.Audio == nil {
		return nil
	}
	rate, channels := int64(o.Audio.Rate), int64(o.Audio.Channels)
	origin := int64(first) * rate * o.FPS.Den / o.FPS.Num
	startOf := func(i int) int64 { return int64(first+i)*rate*o.FPS.Den/o.FPS.Num - origin }
	samples := make([]float32, startOf(len(stamps))*channels)
	for i, stamp := range stamps {
		if !stamp.Beep {
			continue
		}
		tone := samples[startOf(i)*channels : startOf(i+1)*channels]
		for at := range tone {
			tone[at] = float32(beepLevel * math.Sin(2*math.Pi*beepPitch*float64(int64(at)/channels)/float64(rate)))
		}
	}
	return samples
}
