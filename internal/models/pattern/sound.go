package pattern

import (
	"math"
	"math/cmplx"
)

// The tones, as pitches in Hz and as amplitudes.
const (
	BeepPitch           = 1000
	BeepLevel, HumLevel = 0.5, 0.08
)

// HumPitch returns the pitch of one channel's hum.
func HumPitch(channel int) int { return 500 + 1000*channel }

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
			tone[at] = float32(BeepLevel * math.Sin(2*math.Pi*BeepPitch*float64(int64(at)/channels)/float64(rate)))
		}
	}
	if o.Hum {
		o.addHum(samples, origin)
	}
	return samples
}

// addHum takes the number of the first sample, so that the hum runs on from chunk to chunk.
func (o *Options) addHum(samples []float32, first int64) {
	rate, channels := int64(o.Audio.Rate), o.Audio.Channels
	for channel := range channels {
		pitch := int64(HumPitch(channel))
		phase, turn := cmplx.Rect(HumLevel, 2*math.Pi*float64(first*pitch%rate)/float64(rate)), cmplx.Rect(1, 2*math.Pi*float64(pitch)/float64(rate))
		for at := channel; at < len(samples); at, phase = at+channels, phase*turn {
			samples[at] += float32(imag(phase))
		}
	}
}
