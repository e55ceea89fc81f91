package flyover

import "math"

// brighten moves a pixel towards white, if it is in the frame.
func (p *painter) brighten(frame []byte, x, y int, amount float32) {
	if x < 0 || x >= p.width || y < 0 || y >= p.height || amount <= 0 {
		return
	}
	pixel := frame[(y*p.width+x)*3:][:3]
	for i, level := range pixel {
		pixel[i] = byte(lerp(float32(level), 255, clamp01(amount)))
	}
}

// dot draws a soft disc.
func (p *painter) dot(frame []byte, x, y, radius, amount float32) {
	for row := int(y - radius); row <= int(y+radius); row++ {
		for column := int(x - radius); column <= int(x+radius); column++ {
			dx, dy := float32(column)+0.5-x, float32(row)+0.5-y
			p.brighten(frame, column, row, amount*(1-(dx*dx+dy*dy)/(radius*radius)))
		}
	}
}

// bearingColumn returns where a compass direction, in turns, is in the picture.
func (p *painter) bearingColumn(turns float32) (x, ahead float32) {
	sin, cos := math.Sincos(2 * math.Pi * float64(turns))
	ahead = float32(sin)*p.headX + float32(cos)*p.headZ
	return p.centre + p.focal*(float32(sin)*p.headZ-float32(cos)*p.headX)/ahead, ahead
}

func (p *painter) paintStars(frame []byte) {
	if p.stars == 0 {
		return
	}
	for star := range 3000 {
		x, ahead := p.bearingColumn(chance(star, 1))
		slope := 1.6 * chance(star, 2) / ahead
		y := p.horizonRow - p.focal*slope
		if ahead < 0.1 || x < 0 || x >= float32(p.width) || y < 0 || y+2 > float32(p.skyline[int(x)]) {
			continue
		}
		p.aim(int(x))
		distance := cloudDistance(slope)
		cloud, _ := p.cloudAt(1, p.x+p.rayX*distance, p.z+p.rayZ*distance)
		size := chance(star, 3)
		p.dot(frame, x, y, 1.15, p.stars*p.stars*(0.12+0.8*size*size*size)*ramp(0.03, 0.3, slope)*ramp(0.2, 0, cloud))
	}
}

// falling returns where a particle is, and its nearness from 0 to 1. Particles
// fill a ring around the camera, so they stay in place as it turns.
func (p *painter) falling(index int, turnsPerSecond, heightsPerSecond float32) (x, y, nearness float32, visible bool) {
	nearness = chance(index, 4) * chance(index, 5)
	pace := p.seconds * (0.4 + nearness)
	x, ahead := p.bearingColumn(chance(index, 6) + turnsPerSecond*pace)
	fallen := float64(chance(index, 7) + heightsPerSecond*pace + p.horizonRow/float32(p.height))
	return x, float32(fallen-math.Floor(fallen)) * float32(p.height), nearness, ahead > 0.1 && x >= 0 && x < float32(p.width)
}

func (p *painter) paintRain(frame []byte) {
	for drop := range int(3600 * p.rain) {
		if x, y, nearness, visible := p.falling(drop, -0.05, 2.4); visible {
			length := float32(p.height) * (0.025 + 0.07*nearness)
			for i := float32(0); i < length; i++ {
				p.brighten(frame, int(x-0.16*i), int(y+i-length/2), (0.06+0.16*nearness)*i/length)
			}
		}
	}
}

func (p *painter) paintSnow(frame []byte) {
	for flake := range int(4000 * p.snow) {
		if x, y, nearness, visible := p.falling(flake, -0.008, 0.25); visible {
			sway := float32(math.Sin(float64(p.seconds*1.3 + float32(flake))))
			p.dot(frame, x+sway*(2+9*nearness), y, 1+nearness*float32(p.height)/170, 0.75)
		}
	}
}
