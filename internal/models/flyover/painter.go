package flyover

import "math"

// Rays are followed from nearest to farthest, in steps that grow with distance.
const (
	nearest    = 90
	farthest   = 10500
	stepGrowth = 1.015
)

// scene is one frame's camera, time and weather.
type scene struct {
	x, z, altitude float32
	// The heading is the unit vector (headX, headZ).
	headX, headZ float32
	// The camera is level and its picture is slid up or down to look that way,
	// so each column of pixels sees one upright slice of the world.
	focal, centre, horizonRow float32
	// drift is how far the clouds have blown, and seconds is the time.
	drift, seconds float32
	weather
}

// painter draws scenes, a column of pixels at a time.
type painter struct {
	*world
	scene
	width, height int

	perFocal, cloudFootprint float32
	stops                    []stop

	// The column's ray goes (rayX, rayZ) for each metre ahead; perLength is 1 over that length.
	rayX, rayZ, perLength float32
	towardsSun            float32
	fogColour             rgb

	column, mirror []lanes
	mirroredSky    struct {
		pixels           []lanes
		column, top, end int
	}
	// spans are the visible stretches of ground in the column, nearest first.
	spans []span
	// skyline has each column's first row that is not sky. A crew shares it.
	skyline []int
}

// stop is one distance at which every ray looks at the ground.
type stop struct {
	distance float32
	// rowsPerMetre is how tall a metre looks there, and seaRow where sea level appears.
	rowsPerMetre, seaRow float32
	level                uint
	shine                float32
	// sunshine is the share of sun that the clouds let through, as worked out for column shaded.
	sunshine float32
	shaded   int
}

// span is the visible part of the ground between one stop and the next.
type span struct {
	// The span covers rows from top to before bottom, and its far end is at stops[stop].
	top, bottom, stop int
	// The ground's height at each end, and the row where it appears.
	nearHeight, farHeight, nearRow, farRow float32
	// crest is set if the ground falls out of sight behind it.
	crest bool
}

func newPainter(w *world, skyline []int, height int) *painter {
	p := &painter{
		world: w, width: len(skyline), height: height,
		column: make([]lanes, height), mirror: make([]lanes, height), skyline: skyline,
	}
	for distance := float32(nearest); distance < farthest; distance = max(distance*stepGrowth, distance+cellSide/2) {
		p.stops = append(p.stops, stop{distance: distance})
	}
	p.mirroredSky.pixels = make([]lanes, height)
	p.spans = make([]span, 0, len(p.stops))
	return p
}

// prepare works out what all columns of a scene share.
func (p *painter) prepare(s *scene) {
	p.scene = *s
	p.perFocal = 1 / s.focal
	p.cloudFootprint = p.perFocal * 1.5 / (cloudBase * cloudTexel)
	for i := range p.stops {
		stop := &p.stops[i]
		stop.rowsPerMetre = s.focal / stop.distance
		stop.seaRow = s.horizonRow + s.altitude*stop.rowsPerMetre
		stop.shine = p.shineAt(stop.distance)
		stop.level = levelFor(1.1 / (stop.rowsPerMetre * texelSide))
	}
}

// paintStrip draws columns from left to before right, into packed rows of RGB bytes.
// It takes nothing from the strip before, so any painter gives the same pixels.
func (p *painter) paintStrip(frame []byte, left, right int) {
	p.mirroredSky.column = -mirrorColumns
	for i := range p.stops {
		p.stops[i].shaded = -shadeColumns
	}
	for x := left; x < right; x++ {
		p.aim(x)
		p.skyline[x] = p.march()
		p.paintSky(p.column, 0, p.skyline[x], 1)
		for i := range p.spans {
			p.paintGround(&p.spans[i], x)
		}
		p.paintWater(x)
		p.softenCrests()
		at, stride := x*3, p.width*3
		for _, pixel := range p.column {
			out := frame[at : at+3 : at+3]
			out[0], out[1], out[2] = byte(pixel), byte(pixel>>16), byte(pixel>>32)
			at += stride
		}
	}
}

func (p *painter) aim(x int) {
	side := (float32(x) + 0.5 - p.centre) * p.perFocal
	p.rayX, p.rayZ = p.headX+side*p.headZ, p.headZ-side*p.headX
	p.perLength = 1 / sqrt(1+side*side)
	p.towardsSun = (p.rayX + sunAhead*p.rayZ) * p.perLength / sqrt(1+sunAhead*sunAhead)
	p.fogColour = p.air(0)
}

// march finds the column's spans, and returns the first row that is not sky.
func (p *painter) march() int {
	const toFixed, mask = 256.0 / cellSide, heightCells - 1
	heights := (*[heightCells * heightCells]float32)(p.heights.values)
	x, z, rayX, rayZ := p.x*toFixed, p.z*toFixed, p.rayX*toFixed, p.rayZ*toFixed
	spans, top := p.spans[:0], p.height
	limit := float32(top) - 0.5
	nearHeight, nearRow := float32(0), float32(math.MaxFloat32/2)
	for i := range p.stops {
		stop := &p.stops[i]
		// This is grid.sampleFixed with a constant side and no call: it runs for every stop of every ray.
		atX, atZ := int(x+rayX*stop.distance), int(z+rayZ*stop.distance)
		left, right := atX>>8&mask, (atX>>8+1)&mask
		near, far := (atZ>>8&mask)*heightCells, ((atZ>>8+1)&mask)*heightCells
		across := fractions[uint8(atX)]
		height := lerp(lerp(heights[near+left], heights[near+right], across),
			lerp(heights[far+left], heights[far+right], across), fractions[uint8(atZ)])
		row := stop.seaRow
		if height > 0 {
			row -= height * stop.rowsPerMetre
		}
		if row < limit {
			bottom := top
			top = max(int(row+0.5), 0)
			spans = spans[:len(spans)+1]
			s := &spans[len(spans)-1]
			s.top, s.bottom, s.stop, s.crest = top, bottom, i, false
			s.nearHeight, s.farHeight, s.nearRow, s.farRow = nearHeight, height, nearRow, row
			limit = float32(top) - 0.5
		} else if row > nearRow && len(spans) > 0 && spans[len(spans)-1].stop == i-1 {
			spans[len(spans)-1].crest = true
		}
		// Beyond here not even the highest peak would show.
		if top == 0 || limit < p.horizonRow && stop.seaRow-p.highest*stop.rowsPerMetre > limit {
			break
		}
		nearHeight, nearRow = height, row
	}
	p.spans = spans
	return top
}

// softenCrests shares the pixel that a crest crosses between its two sides.
func (p *painter) softenCrests() {
	for i := range p.spans {
		s := &p.spans[i]
		if row := int(s.farRow); (s.crest || i == len(p.spans)-1) && row >= 1 && row+1 < p.height {
			p.column[row] = mix(p.column[row+1], p.column[row-1], int(256*(s.farRow-float32(row))))
		}
	}
}
