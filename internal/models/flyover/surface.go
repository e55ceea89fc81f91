package flyover

const (
	// Grain cells are grainSide across, and fade out by grainReach.
	grainSide  = 1.5
	grainReach = 1500
	rippleSide = 4
	// Mist thins to half at mistHeight.
	mistHeight = 130
	// A cloud's shadow is soft enough to serve shadeColumns columns, and water
	// below evenDepth is even enough for one colour to serve a span.
	shadeColumns = 6
	evenDepth    = 25
	// Ripples hide that mirrorColumns columns reflect one column of sky.
	mirrorColumns = 3
)

// clarity returns the share of a point's light that reaches the camera through haze and mist.
func (p *painter) clarity(distance, height float32) float32 {
	above := height * (1.0 / mistHeight)
	if above < 0 {
		above = 0
	}
	depth := distance * 0.001 * (p.haze + p.mist/(1+above*above))
	// The last factor hides the far limit.
	return ramp(farthest, 0.62*farthest, distance) / (1 + depth*(1+0.6*depth))
}

// paintGround lights a span's pixels. Under water that is the colour of the depths.
func (p *painter) paintGround(s *span, column int) {
	stop := &p.stops[s.stop]
	distance, perRow := p.along(s)
	clarity := p.clarity(distance, s.farHeight)
	fog := p.fogColour.scaled(1 - clarity)
	if column-stop.shaded >= shadeColumns {
		cloud, _ := p.cloudAt(2, p.x+p.rayX*stop.distance, p.z+p.rayZ*stop.distance)
		stop.sunshine, stop.shaded = 1-0.6*clamp01(cloud*2.5), column
	}
	sun, ambient := p.sun.scaled(clarity*stop.sunshine), p.ambient.scaled(clarity)

	const toFixed = 256.0 / texelSide
	x, z := (p.x+p.rayX*distance)*toFixed, (p.z+p.rayZ*distance)*toFixed
	pixels := p.column[s.top:s.bottom]
	if s.nearHeight < -evenDepth && s.farHeight < -evenDepth {
		texel := p.ground.sample(3, int(x), int(z))
		pixel := texel.albedo().times(ambient.plus(sun.scaled(texel.sunlight()))).plus(fog).pixel()
		for i := range pixels {
			pixels[i] = pixel
		}
		return
	}
	dx, dz := p.rayX*perRow*toFixed, p.rayZ*perRow*toFixed
	grain := 0.55 * clamp01(1.4-distance*(1.4/grainReach)) * clamp01(s.farHeight*0.2)
	// Grain also follows height, or it would be drawn out into streaks down a cliff.
	up, dUp := s.heights()
	up, dUp = up*(256/grainSide), dUp*(256/grainSide)
	for i := range pixels {
		texel := p.ground.sample(stop.level, int(x), int(z))
		albedo, sunlight := texel.albedo(), texel.sunlight()
		if p.snow > 0 && s.farHeight > 0 { // It settles on what is green, and least on the woods.
			albedo = albedo.towards(snow, p.snow*clamp01((albedo.g-albedo.b-0.04)*14))
		}
		if grain > 0 {
			speck := p.grain.sampleFixed(int(x*(texelSide/grainSide)), int(z*(texelSide/grainSide)+up))
			albedo = albedo.scaled(1 + grain*speck*(1.15-albedo.b))
		}
		pixels[i] = albedo.times(ambient.plus(sun.scaled(sunlight))).plus(fog).pixel()
		x, z, up = x+dx, z+dz, up+dUp
	}
}

// along returns the distance that a span's top row sees, and its change from row to row.
func (p *painter) along(s *span) (distance, perRow float32) {
	far, near := p.stops[s.stop].distance, p.stops[max(s.stop-1, 0)].distance
	perRow = (near - far) / (s.nearRow - s.farRow)
	return far + perRow*(float32(s.top)+0.5-s.farRow), perRow
}

// heights returns the height that a span's top row sees, and its change from row to row.
func (s *span) heights() (height, perRow float32) {
	perRow = (s.nearHeight - s.farHeight) / (s.nearRow - s.farRow)
	return s.farHeight + perRow*(float32(s.top)+0.5-s.farRow), perRow
}

func (s *span) wet() bool { return s.nearHeight < 0 || s.farHeight < 0 }

// paintWater lays reflections over the column's water.
func (p *painter) paintWater(column int) {
	first, top, end := -1, 0, 0
	for i := range p.spans {
		if s := &p.spans[i]; s.wet() {
			if first < 0 {
				first, end = i, s.bottom
			}
			top = s.top
		}
	}
	if first < 0 {
		return
	}
	sky := &p.mirroredSky
	if column-sky.column >= mirrorColumns || top < sky.top || end > sky.end {
		const margin = 6
		sky.column, sky.top, sky.end = column, max(top-margin, 0), min(end+margin, p.height)
		p.paintSky(sky.pixels, sky.top, sky.end, -1)
	}
	copy(p.mirror[top:end], sky.pixels[top:end])
	p.mirrorLand(p.spans[first:], top, end)
	for i := first; i < len(p.spans); i++ {
		if s := &p.spans[i]; s.wet() {
			p.reflect(s, top, end)
		}
	}
}

// mirrorLand paints the land upside down into rows from top to before end of
// the mirror. Flat water keeps a reflection in its own column, which makes it cheap.
func (p *painter) mirrorLand(spans []span, top, end int) {
	for i := len(spans) - 1; i >= 0; i-- {
		s := &spans[i]
		if s.farHeight <= 0 {
			continue
		}
		// Row r is mirrored to fold-r. What nearer land hides is taken to be like the span's last row.
		stop := &p.stops[s.stop]
		fold := int(2*stop.seaRow - 0.5)
		from := fold - s.bottom - 2
		if i == 0 || spans[i-1].crest || spans[i-1].stop < s.stop-2 {
			from = int(stop.seaRow)
		}
		for row := max(from, top); row < min(fold-s.top+1, end); row++ {
			p.mirror[row] = p.column[min(fold-row, s.bottom-1)]
		}
	}
}

// shineAt returns the weight, out of 256, of the reflection in water at a
// distance. Water is a better mirror the flatter one looks at it.
func (p *painter) shineAt(distance float32) float32 {
	glancing := 1 - p.altitude/sqrt(p.altitude*p.altitude+distance*distance)
	return 256 * (0.14 + 0.8*glancing*glancing*glancing) * p.clarity(distance*0.4, 0)
}

func (p *painter) reflect(s *span, top, end int) {
	distance, perRow := p.along(s)
	bed, bedPerRow := s.heights()
	shine, swell := p.stops[s.stop].shine, p.waves*p.stops[s.stop].rowsPerMetre*22
	const toFixed = 256.0 / rippleSide
	x, z := (p.x+p.seconds*12)*toFixed, (p.z+p.seconds*8)*toFixed
	rayX, rayZ := p.rayX*toFixed, p.rayZ*toFixed
	for row := s.top; row < s.bottom; row++ {
		ripple := swell * p.grain.sampleFixed(int(x+rayX*distance), int(z+rayZ*distance))
		seen := min(max(row+int(ripple), top), end-1)
		p.column[row] = mix(p.column[row], p.mirror[seen], int(shine*clamp01(-0.4*bed)*clamp01(0.92+ripple*0.018)))
		distance, bed = distance+perRow, bed+bedPerRow
	}
}
