package flyover

// The reflectance of what covers the ground.
var (
	deepWater    = rgb{0.004, 0.05, 0.095}
	shallowWater = rgb{0.04, 0.26, 0.25}
	sand         = rgb{0.48, 0.41, 0.27}
	meadow       = rgb{0.11, 0.19, 0.035}
	dryGrass     = rgb{0.24, 0.22, 0.07}
	forest       = rgb{0.022, 0.062, 0.02}
	darkRock     = rgb{0.085, 0.08, 0.078}
	paleRock     = rgb{0.25, 0.215, 0.175}
	snow         = rgb{0.86, 0.88, 0.92}
)

// site is what decides one texel's colour.
type site struct {
	height, steepness float32
	// hollow is how far it lies below its surroundings.
	hollow float32
	// patch varies over hundreds of metres, and speckle from texel to texel.
	patch, speckle float32
}

// newGround paints and lights the land, at twice the resolution of its heights.
func newGround(heights, grain *grid) *texture {
	slopeX := newGrid(heightCells, func(x, z int) float32 { return (heights.at(x+1, z) - heights.at(x, z)) / cellSide })
	slopeZ := newGrid(heightCells, func(x, z int) float32 { return (heights.at(x, z+1) - heights.at(x, z)) / cellSide })
	surroundings, shade := heights.blurred(5), newShade(heights)
	patches := fractalGrid(512, 16, 5, 0.62, 50)
	toSun := 1 / sqrt(1+sunRise*sunRise+sunAhead*sunAhead)
	return newTexture(2*heightCells, func(x, z int) lanes {
		cellX, cellZ := x*128, z*128
		dx, dz := slopeX.sampleFixed(cellX-128, cellZ), slopeZ.sampleFixed(cellX, cellZ-128)
		s := site{
			height:    heights.sampleFixed(cellX, cellZ),
			steepness: sqrt(dx*dx + dz*dz),
			patch:     patches.sampleFixed(x*64, z*64),
			speckle:   grain.at(x*3, z*3),
		}
		s.hollow = surroundings.sampleFixed(cellX, cellZ) - s.height
		albedo, roughness := s.cover()
		dx += roughness * (grain.at(x*3+2, z*3) - s.speckle)
		dz += roughness * (grain.at(x*3, z*3+2) - s.speckle)
		if s.height < 0 {
			dx, dz = 0, 0
		}
		facing := clamp01((sunRise - dx - sunAhead*dz) * toSun / sqrt(1+dx*dx+dz*dz))
		return newTexel(albedo, facing*ramp(-22, 6, max(s.height, 0)-shade.sampleFixed(cellX, cellZ)))
	})
}

// cover returns a site's reflectance, and how bumpy it is.
func (s site) cover() (albedo rgb, roughness float32) {
	if s.height < 0 {
		return sand.towards(shallowWater, ramp(2, -5, s.height)).towards(deepWater, sqrt(clamp01(-s.height/48))), 0
	}
	albedo = meadow.towards(dryGrass, ramp(-0.3, 1.1, s.height/700-s.patch*0.6-s.hollow*0.04))
	wooded := ramp(-0.06, 0.06, s.patch+0.22*s.speckle+0.03*s.hollow+0.5*s.steepness-ramp(220, 620, s.height)*1.6-ramp(25, 0, s.height))
	albedo = albedo.towards(forest.scaled(1+0.55*s.speckle), wooded)
	albedo = sand.towards(albedo, ramp(1, 5, s.height+2*s.speckle))

	rocky := ramp(1.05, 1.25, s.steepness+s.height/1300-0.025*s.hollow+0.12*s.speckle-0.25*wooded)
	albedo = albedo.towards(darkRock.towards(paleRock, clamp01(0.5+0.4*s.patch+0.25*s.speckle-0.02*s.hollow)), rocky)

	snowy := ramp(0, 45, s.height-400-170*s.steepness+90*s.patch+19*s.hollow+55*s.speckle)
	albedo = albedo.towards(snow, snowy*ramp(380, 520, s.height))
	return albedo.scaled(1 - 0.35*ramp(0, 22, s.hollow)), lerp(0.08+0.4*max(wooded, rocky), 0.1, snowy)
}

// newShade returns, for each cell, the height below which the sun is hidden.
func newShade(heights *grid) *grid {
	shade := &grid{heightCells, make([]float32, len(heights.values))}
	// Going away from the sun, and a quarter further so that shadows cross the seam.
	for x := heightCells + heightCells/4; x >= 0; x-- {
		for z := range heightCells {
			caster := lerp(max(shade.at(x+1, z), heights.at(x+1, z)), max(shade.at(x+1, z+1), heights.at(x+1, z+1)), sunAhead)
			shade.values[z*heightCells+x%heightCells] = caster - sunRise*cellSide
		}
	}
	return shade
}
