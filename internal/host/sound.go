package host

import (
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/model"
)

// maxCarry is how much of a chunk's surplus sound goes to the next frames. It
// covers a model that rounds its sample counts; more would drift from the picture.
const maxCarry = 20 * time.Millisecond

// soundtrack cuts a rollout's sound into each frame's exact share. A copy of
// it is a snapshot.
type soundtrack struct {
	frames int64
	carry  []float32
}

// cut returns the sound of the next frames, and where each frame's share ends.
func (s *soundtrack) cut(info *model.Info, given []float32, frames int) (sound []float32, ends []int) {
	if info.Audio == (model.Audio{}) {
		return nil, nil
	}
	samplesIn := func(d time.Duration) int64 {
		rate, seconds, rest := int64(info.Audio.Rate), int64(d/time.Second), int64(d%time.Second)
		return (seconds*rate + (rest*rate+int64(time.Second)/2)/int64(time.Second)) * int64(info.Audio.Channels)
	}
	first, total := samplesIn(info.Rate.Duration(s.frames)), 0
	for range frames {
		s.frames++
		total = int(samplesIn(info.Rate.Duration(s.frames)) - first)
		ends = append(ends, total)
	}
	given = given[:len(given)-len(given)%info.Audio.Channels]
	kept := min(len(s.carry)+len(given), total+int(samplesIn(maxCarry)))
	sound = make([]float32, max(total, kept))
	copy(sound[copy(sound, s.carry):], given)
	for i, sample := range sound {
		if math.Abs(float64(sample)) > 1 {
			sound[i] = float32(math.Copysign(1, float64(sample)))
		} else if math.IsNaN(float64(sample)) {
			sound[i] = 0
		}
	}
	s.carry = slices.Clone(sound[total:])
	return sound[:total], ends
}
