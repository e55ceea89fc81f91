package pattern

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/bits"

	"github.com/worldtick/worldtick/core/input"
)

// digestBits is how many cells show a stamp's Digest.
const digestBits = 16

// devices is the state of the inputs that a stamp has no room for.
type devices struct {
	// Motion and the wheel add up, so that they stay in the picture.
	mouse   [2]float64
	wheel   float64
	pointer [2]float64
	axes    [6]float64
}

func (o *Options) declaresMore() bool {
	return o.Keys != nil || o.Mouse || o.Pointer || o.Gamepad || o.Controls != nil || o.LivePrompt || o.Seeded
}

// digestInputs gives each stamp a hash of the seed and of every input that the options declare.
func (r *rollout) digestInputs(sample *input.Sample, stamps []Stamp) {
	options, frames, now := &r.model.options, len(stamps), &r.devices
	whole := fnv.New64a()
	if fmt.Fprint(whole, r.seed, sample.Controls); options.LivePrompt {
		fmt.Fprint(whole, sample.Prompt)
	}
	mouse, wheel, pointer, axes := sample.Mouse(frames), sample.Wheel(frames), sample.Pointer(frames), sample.Axes(frames)
	for i := range stamps {
		if options.Mouse {
			now.mouse, now.wheel = [2]float64{now.mouse[0] + mouse[i][0], now.mouse[1] + mouse[i][1]}, now.wheel+wheel[i]
		}
		if options.Gamepad {
			now.axes = axes[i]
		}
		now.pointer = pointer[i]
		sum := stir(stir(stir(stir(whole.Sum64(), now.mouse[:]...), now.wheel), now.pointer[:]...), now.axes[:]...)
		for place, key := range options.Keys {
			if sample.Held(key, i, frames) {
				sum = stir(sum, float64(place))
			}
		}
		stamps[i].Digest = max(uint16(sum), 1)
		r.latest.Digest = stamps[i].Digest
	}
}

func stir(sum uint64, values ...float64) uint64 {
	for _, value := range values {
		high, low := bits.Mul64(sum^math.Float64bits(value), 0x9e3779b97f4a7c15)
		sum = high ^ low ^ high>>32
	}
	return sum
}
