package flyover

const (
	cloudCells = 512
	// cloudTexel is a texel's side, and cloudBase the clouds' height above the camera.
	cloudTexel = 2 * worldSide / cloudCells
	cloudBase  = 1700
	// skyStride is the rows between two points at which the sky is worked out.
	skyStride = 3
)

// newClouds returns texels with the density in the lowest lane, and sunlight.
func newClouds() mipmap {
	density := fractalGrid(cloudCells, 8, 6, 0.62, 60)
	soft := density.blurred(2)
	return newMipmap(newTexture(cloudCells, func(x, z int) lanes {
		here := density.at(x, z)
		lit := clamp01(0.55 + 1.1*(here-soft.at(x+5, z+1)))
		return lanes(255*clamp01(0.5+0.42*here)) | lanes(255*lit)<<48
	}))
}

// cloudAt returns how deep in cloud a point on the ground plan is, from below
// 0 for none to about 1, and the sunlight there.
func (p *painter) cloudAt(level uint, x, z float32) (depth, sunlight float32) {
	texel := p.clouds.sample(level, int((x+p.drift)*(256.0/cloudTexel)), int(z*(256.0/cloudTexel)))
	return (fractions[uint8(texel)] - 0.85 + 0.72*p.cover) * 3, texel.sunlight()
}

// air returns the cloudless sky along this column, at a slope above the horizon.
func (p *painter) air(slope float32) rgb {
	up := slope * p.perLength
	low := 1 / (1 + 3.2*up)
	// nearSun is the cosine of the angle to the sun.
	nearSun := (p.towardsSun + up*p.sunHeight) / sqrt((1+up*up)*(1+p.sunHeight*p.sunHeight))
	away := 1.0001 - nearSun
	glow := 0.3*low/(0.45+away*away*3) + 0.0005/(0.0005+away*away+0.02*away)
	if away < 0.0007 {
		glow += 40 * p.disc * ramp(0.0007, 0.0003, away)
	}
	return p.zenith.towards(p.horizon, low*low).plus(p.glow.scaled(glow))
}

// cloudDistance returns how far ahead a ray meets the clouds: a sheet that curves down with distance.
func cloudDistance(slope float32) float32 { return cloudBase / (slope + 0.07) }

// sky returns air with its clouds.
func (p *painter) sky(slope float32) lanes {
	if slope <= 0 {
		return p.fogColour.pixel()
	}
	colour := p.air(slope)
	distance := cloudDistance(slope)
	level := levelFor(distance * distance * p.cloudFootprint)
	depth, sunlight := p.cloudAt(level, p.x+p.rayX*distance, p.z+p.rayZ*distance)
	if depth > 0 {
		cloud := p.cloudShade.towards(p.cloudLit, clamp01(sunlight*1.3/(1+2.4*depth*depth)))
		colour = colour.towards(cloud, ramp(0, 0.5, depth)*ramp(0, 0.17, slope))
	}
	return colour.pixel()
}

// paintSky fills rows from the top to before end. With side -1 it paints the
// sky as the water mirrors it.
func (p *painter) paintSky(column []lanes, top, end int, side float32) {
	at := func(row int) lanes { return p.sky(side * (p.horizonRow - float32(row) - 0.5) * p.perFocal) }
	above := at(top)
	for row := top; row < end; row += skyStride {
		below := at(row + skyStride)
		for i := range min(skyStride, end-row) {
			column[row+i] = mix(above, below, i*256/skyStride)
		}
		above = below
	}
}
