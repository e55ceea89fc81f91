package pattern

import (
	"math"
	"math/cmplx"
)

// The tones, as pitches in Hz and as amplitudes.
const (
	BeepPitch = 1000
	BeepLevel = 0.5
	HumLevel  = 0.08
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
	for channel := range o.Audio.Channels {
		for i, stamp := range stamps {
			if stamp.Beep {
				o.Audio.addTone(samples[startOf(i)*channels:startOf(i+1)*channels], channel, BeepPitch, BeepLevel, 0)
			}
		}
		if o.Hum {
			o.Audio.addTone(samples, channel, HumPitch(channel), HumLevel, origin)
		}
	}
	return samples
}

// addTone adds a sine to one channel. It takes the number of the first sample,
// so that a tone can run on from chunk to chunk.
func (a *Audio) addTone(samples []float32, channel, pitch int, level float64, first int64) {
	angle := func(sample int64) float64 {
		return 2 * math.Pi * float64(sample*int64(pitch)%int64(a.Rate)) / float64(a.Rate)
	}
	phase, turn := cmplx.Rect(level, angle(first)), cmplx.Rect(1, angle(1))
	for at := channel; at < len(samples); at, phase = at+a.Channels, phase*turn {
		samples[at] += float32(imag(phase))
	}
}
