package flyover

import "math"

// hash mixes a lattice point and a seed into 32 well-spread bits.
func hash(x, z, seed int) uint32 {
	h := uint32(x)*0x9e3779b1 ^ uint32(z)*0x85ebca6b ^ uint32(seed)*0xc2b2ae35
	h = (h ^ h>>15) * 0x2c1b3c6d
	return h ^ h>>13
}

// chance returns a fixed number in 0..1 for each index and seed.
func chance(index, seed int) float32 { return float32(hash(index, index>>3, seed)>>8) / (1 << 24) }

var gradients = func() (table [64]struct{ x, z float32 }) {
	for i := range table {
		sin, cos := math.Sincos((float64(i) + 0.5) * 2 * math.Pi / float64(len(table)))
		table[i].x, table[i].z = float32(cos*1.5), float32(sin*1.5)
	}
	return table
}()

// noise is gradient noise in about -1..1, with cells (a power of two) across
// each unit of u and v. It repeats with period 1, and u and v must exceed -2.
func noise(u, v float32, cells, seed int) float32 {
	// The shift keeps one octave's lattice off the next one's.
	x, z := (u+2)*float32(cells)+0.37*float32(seed), (v+2)*float32(cells)+0.61*float32(seed)
	left, near := int(x), int(z)
	x, z = x-float32(left), z-float32(near)
	mask := cells - 1
	a, b := gradients[hash(left&mask, near&mask, seed)>>26], gradients[hash((left+1)&mask, near&mask, seed)>>26]
	c, d := gradients[hash(left&mask, (near+1)&mask, seed)>>26], gradients[hash((left+1)&mask, (near+1)&mask, seed)>>26]
	across, along := x*x*x*(x*(x*6-15)+10), z*z*z*(z*(z*6-15)+10)
	return lerp(lerp(a.x*x+a.z*z, b.x*(x-1)+b.z*z, across), lerp(c.x*x+c.z*(z-1), d.x*(x-1)+d.z*(z-1), across), along)
}

// fractal sums octaves of noise, each twice as fine and gain times as strong as the last.
func fractal(u, v float32, cells, octaves int, gain float32, seed int) float32 {
	sum, strength := float32(0), float32(1)
	for octave := range octaves {
		sum += strength * noise(u, v, cells<<octave, seed+octave)
		strength *= gain
	}
	return sum
}

// fractalGrid returns one period of fractal.
func fractalGrid(side, cells, octaves int, gain float32, seed int) *grid {
	return newGrid(side, func(x, z int) float32 {
		return fractal(float32(x)/float32(side), float32(z)/float32(side), cells, octaves, gain, seed)
	})
}
