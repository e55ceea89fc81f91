package flyover

import "math"

// rgb is linear light.
type rgb struct{ r, g, b float32 }

func (c rgb) plus(d rgb) rgb       { return rgb{c.r + d.r, c.g + d.g, c.b + d.b} }
func (c rgb) times(d rgb) rgb      { return rgb{c.r * d.r, c.g * d.g, c.b * d.b} }
func (c rgb) scaled(k float32) rgb { return rgb{c.r * k, c.g * k, c.b * k} }
func (c rgb) towards(d rgb, t float32) rgb {
	return rgb{c.r + (d.r-c.r)*t, c.g + (d.g-c.g)*t, c.b + (d.b-c.b)*t}
}

// lanes is four bytes, each in 16 bits of its own, so that one product scales them all.
// A pixel holds red, green and blue from the lowest lane up; a texel adds its sunlight.
type lanes uint64

const laneMask = 0x00ff_00ff_00ff_00ff

// mix goes from a to b as weight goes from 0 to 256.
func mix(a, b lanes, weight int) lanes {
	return (a<<8 + (b-a)*lanes(weight)) >> 8 & laneMask
}

// packed is lanes at rest, in half the memory.
type packed uint32

func (l lanes) pack() packed   { return packed(l | l>>24) }
func (p packed) unpack() lanes { return (lanes(p) | lanes(p)<<24) & laneMask }

// toneSteps is the entries of toneCurve for each unit of light.
const toneSteps = 2048

// toneCurve takes light to a display byte, rolling highlights off as film does.
var toneCurve = func() (table [4 * toneSteps]uint8) {
	for i := range table {
		light := float64(i) / toneSteps
		table[i] = uint8(255*math.Pow(1-math.Exp(-1.9*math.Pow(light, 1.28)), 1/2.2) + 0.5)
	}
	return table
}()

func tone(light float32) lanes {
	return lanes(toneCurve[min(uint(int(light*toneSteps)), uint(len(toneCurve)-1))])
}

func (c rgb) pixel() lanes { return tone(c.r) | tone(c.g)<<16 | tone(c.b)<<32 }

// A texel stores the square root of each reflectance, which spends its bits on dark colours.
func newTexel(albedo rgb, sunlight float32) lanes {
	toByte := func(x float32) lanes { return lanes(int(clamp01(x)*255 + 0.5)) }
	return toByte(sqrt(albedo.r)) | toByte(sqrt(albedo.g))<<16 | toByte(sqrt(albedo.b))<<32 | toByte(sunlight)<<48
}

var squares = func() (table [256]float32) {
	for n := range table {
		table[n] = float32(n*n) / (255 * 255)
	}
	return table
}()

func (l lanes) albedo() rgb {
	return rgb{squares[uint8(l)], squares[uint8(l>>16)], squares[uint8(l>>32)]}
}

func (l lanes) sunlight() float32 { return fractions[uint8(l>>48)] }

// texture is a repeating square of texels. Its side is a power of two.
type texture struct {
	side   int
	texels []packed
}

func newTexture(side int, texel func(x, z int) lanes) *texture {
	t := &texture{side, make([]packed, side*side)}
	eachRow(side, func(z int) {
		for x := range side {
			t.texels[z*side+x] = texel(x, z).pack()
		}
	})
	return t
}

// sample interpolates at a position in 256ths of a texel.
func (t *texture) sample(x, z int) lanes {
	mask := t.side - 1
	left, right := x>>8&mask, (x>>8+1)&mask
	near, far := (z>>8&mask)*t.side, ((z>>8+1)&mask)*t.side
	return mix(mix(t.texels[near+left].unpack(), t.texels[near+right].unpack(), x&255),
		mix(t.texels[far+left].unpack(), t.texels[far+right].unpack(), x&255), z&255)
}

// mipmap is a texture at full size, half size and so on, so that far things do not glitter.
type mipmap [5]*texture

func newMipmap(full *texture) (m mipmap) {
	m[0] = full
	for level := 1; level < len(m); level++ {
		finer := m[level-1]
		m[level] = newTexture(finer.side/2, func(x, z int) lanes { return finer.sample(x<<9+128, z<<9+128) })
	}
	return m
}

// sample takes a position in 256ths of a full-size texel.
func (m *mipmap) sample(level uint, x, z int) lanes {
	return m[level].sample((x+128)>>(level&7)-128, (z+128)>>(level&7)-128)
}

// levelFor returns the level whose texels are about that many full-size texels wide.
func levelFor(texels float32) (level uint) {
	for level < uint(len(mipmap{}))-1 && texels > float32(int(1)<<level) {
		level++
	}
	return level
}
