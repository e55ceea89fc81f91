package link

import (
	"math"
	"math/rand/v2"
	"time"
)

// Dice is a stream of chances that depends only on the keys that it was made from.
type Dice struct{ source rand.PCG }

// NewDice returns the dice for a seed and a path of keys.
func NewDice(seed uint64, keys ...uint64) Dice {
	var d Dice
	d.source.Seed(seed, 0)
	for _, key := range keys {
		d.source.Seed(d.source.Uint64(), key)
	}
	return d
}

// Uint64 implements rand.Source.
func (d *Dice) Uint64() uint64 { return d.source.Uint64() }

// Chance returns true with a probability from 0 to 1.
func (d *Dice) Chance(probability float64) bool { return d.fraction() < probability }

// Duration returns a uniform duration from 0 up to a limit.
func (d *Dice) Duration(limit time.Duration) time.Duration {
	return time.Duration(d.fraction() * float64(limit))
}

func (d *Dice) exponential(meanNanoseconds float64) time.Duration {
	const longest = float64(1000 * time.Hour)
	return time.Duration(min(-math.Log(1-d.fraction())*meanNanoseconds, longest))
}

func (d *Dice) fraction() float64 { return float64(d.Uint64()>>11) / (1 << 53) }
