package flyover

// Lengths are in metres. The world repeats, so a flight has no edge.
const (
	worldSide   = 12288
	heightCells = 1024
	cellSide    = worldSide / heightCells
	texelSide   = cellSide / 2
	floorCells  = 128

	// The camera stays at least clearance above the ground, and never below cruise.
	clearance = 170
	cruise    = 240
)

// The sun stands over +x, a little ahead. Shadows are baked for this direction,
// and sunAhead and sunRise are per metre along x.
const (
	sunAhead = 0.25
	sunRise  = 0.42
)

// world is everything that does not change. Sea level is height 0.
type world struct {
	heights *grid
	highest float32
	// floor is the height at which the camera flies.
	floor  *grid
	ground mipmap
	// grain is detail finer than a texel, and the ripples on the water.
	grain  *grid
	clouds mipmap
}

func newWorld() *world {
	w := &world{heights: newHeights(), grain: fractalGrid(256, 16, 4, 0.75, 70), clouds: newClouds()}
	for _, height := range w.heights.values {
		w.highest = max(w.highest, height)
	}
	w.floor = newFloor(w.heights)
	w.ground = newMipmap(newGround(w.heights, w.grain))
	return w
}

// newHeights raises ranges of ridged mountains out of lowlands and lakes.
func newHeights() *grid {
	const coarse = heightCells / 4
	land := fractalGrid(coarse, 4, 3, 0.45, 11)
	bendU, bendV := fractalGrid(coarse, 8, 3, 0.45, 20), fractalGrid(coarse, 8, 3, 0.45, 30)
	return newGrid(heightCells, func(x, z int) float32 {
		u := float32(x)/heightCells + 0.014*bendU.sampleFixed(x*64, z*64)
		v := float32(z)/heightCells + 0.014*bendV.sampleFixed(x*64, z*64)
		rise := land.sampleFixed(x*64, z*64)
		rugged := ramp(-0.25, 0.7, rise)
		return 330*rise - 25 + (90+900*rugged)*ridges(u, v)
	})
}

// ridges is folded noise whose detail gathers along the crests and leaves the valleys smooth.
func ridges(u, v float32) float32 {
	sum, strength, weight := float32(0), float32(0.62), float32(1)
	for octave := range 7 {
		crest := 1 - abs(noise(u, v, 8<<octave, 40+octave))
		crest *= crest
		sum += strength * weight * crest
		weight = lerp(weight, clamp01(crest*1.7), 0.6)
		strength *= 0.455
	}
	return sum - 0.22
}

// newFloor spreads every summit into a cone and smooths the result, so that
// the camera starts to climb well before a slope.
func newFloor(heights *grid) *grid {
	const (
		block       = heightCells / floorCells
		reach       = 10
		smoothing   = 2
		dropPerCell = 0.6 * worldSide / floorCells
	)
	summits := newGrid(floorCells, func(x, z int) (summit float32) {
		for i := range 4 * block * block {
			summit = max(summit, heights.at((x-1)*block+i%(2*block), (z-1)*block+i/(2*block)))
		}
		return summit
	})
	return newGrid(floorCells, func(x, z int) float32 {
		floor := float32(cruise)
		for dz := -reach; dz <= reach; dz++ {
			for dx := -reach; dx <= reach; dx++ {
				// The cone's top is flat as far as the smoothing reaches, so that it cannot lower it.
				beyond := max(dx, -dx, dz, -dz, smoothing) - smoothing
				if cone := summits.at(x+dx, z+dz) + clearance - dropPerCell*float32(beyond); cone > floor {
					floor = cone
				}
			}
		}
		return floor
	}).blurred(smoothing)
}

func (w *world) flightLevel(x, z float32) float32 {
	return w.floor.sample(x*floorCells/worldSide, z*floorCells/worldSide)
}
