package flyover

import (
	"math"
	"sync"
)

// grid is a square of values that repeats in both directions. Its side is a power of two.
type grid struct {
	side   int
	values []float32
}

// newGrid fills a grid from a function that may be called concurrently.
func newGrid(side int, value func(x, z int) float32) *grid {
	g := &grid{side, make([]float32, side*side)}
	eachRow(side, func(z int) {
		for x := range side {
			g.values[z*side+x] = value(x, z)
		}
	})
	return g
}

// eachRow shares rows among a few goroutines, so that the model starts at once.
func eachRow(rows int, do func(z int)) {
	const workers = 4
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for z := worker * rows / workers; z < (worker+1)*rows/workers; z++ {
				do(z)
			}
		})
	}
	group.Wait()
}

func (g *grid) at(x, z int) float32 {
	mask := g.side - 1
	return g.values[(z&mask)*g.side+x&mask]
}

// sample interpolates between cells.
func (g *grid) sample(x, z float32) float32 {
	return g.sampleFixed(int(x*256), int(z*256))
}

// sampleFixed takes a position in 256ths of a cell.
func (g *grid) sampleFixed(x, z int) float32 {
	mask := g.side - 1
	left, right := x>>8&mask, (x>>8+1)&mask
	near, far := (z>>8&mask)*g.side, ((z>>8+1)&mask)*g.side
	across, along := fractions[uint8(x)], fractions[uint8(z)]
	return lerp(lerp(g.values[near+left], g.values[near+right], across),
		lerp(g.values[far+left], g.values[far+right], across), along)
}

// fractions holds n/256: a load is quicker than a conversion and a product.
var fractions = func() (table [256]float32) {
	for n := range table {
		table[n] = float32(n) / 256
	}
	return table
}()

// blurred returns the mean over a square of cells around each cell.
func (g *grid) blurred(radius int) *grid {
	transposedMeans := func(from *grid) *grid {
		to := &grid{g.side, make([]float32, len(g.values))}
		eachRow(g.side, func(z int) {
			var sum float32
			for x := -radius; x <= radius; x++ {
				sum += from.at(x, z)
			}
			for x := range g.side {
				to.values[x*g.side+z] = sum / float32(2*radius+1)
				sum += from.at(x+radius+1, z) - from.at(x-radius, z)
			}
		})
		return to
	}
	return transposedMeans(transposedMeans(g))
}

func lerp(a, b, t float32) float32 { return a + (b-a)*t }

func clamp01(x float32) float32 {
	switch {
	case x < 0:
		return 0
	case x > 1:
		return 1
	}
	return x
}

// ramp rises smoothly from 0 at from to 1 at to. It falls if to is the smaller.
func ramp(from, to, x float32) float32 {
	t := clamp01((x - from) / (to - from))
	return t * t * (3 - 2*t)
}

func abs(x float32) float32  { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
