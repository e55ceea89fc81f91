package tiny

import (
	"image"
	"slices"

	"github.com/worldtick/worldtick/core/device"
)

// The picture is that of tiny_picture.py, pixel for pixel.
const (
	frameWidth, frameHeight = 832, 480
	cell, columns           = 32, 24
	tickFrames              = 3
	// The ball's trail is where it was in every second frame.
	trailFrames = 7
	// frameSprites are ten stars, the gem and its burst, the paddle, the ball with its trail and twin, and the sides.
	frameSprites = 20
)

// box is the x, y, width and height of a sprite on the sheet.
type box [4]int

var gemBox, starBox = box{64, 256, 128, 64}, box{192, 256, 48, 48}

func sideBox(portals int) box         { return box{32 * portals, 0, 32, frameHeight} }
func paddleBox(ice, mirrored int) box { return box{64, 64 * (ice + 2*mirrored), 192, 64} }
func ballBox(age int) box             { return box{256, 64 * age, 64, 64} }
func burstBox(age int) box            { return box{320, 128 * age, 128, 128} }

// scene lays out one player's frames. It knows no rule of the game.
type scene struct {
	rules rules
	// trail is where the ball was in the latest frames, newest first.
	trail []image.Point
	words []int32
}

// sprites returns device.Paint's sprites for the frames that lead from one tick to the next.
func (s *scene) sprites(before, after state) []int32 {
	switch after.x - before.x {
	case columns - 1:
		before.x = columns
	case 1 - columns:
		before.x = -1
	}
	if max(after.y-before.y, before.y-after.y) > 1 {
		before.x, before.y = after.x, after.y
	}
	s.words = s.words[:0]
	for frame := range tickFrames {
		s.layOut(before, after, frame)
		for len(s.words) < (frame+1)*frameSprites*device.SpriteLen {
			s.add(box{}, 0, 0)
		}
	}
	return s.words
}

func (s *scene) layOut(before, after state, frame int) {
	portals, ice, mirrored := s.rules[0], s.rules[1], s.rules[2]
	ball := image.Pt(between(before.x, after.x, frame), between(before.y, after.y, frame))
	s.trail = slices.Insert(s.trail[:min(len(s.trail), trailFrames-1)], 0, ball)

	for point := range after.score {
		s.add(starBox, 236+40*point, 96)
	}
	s.add(gemBox, 80+96*after.gem, 18)
	if after.gem != before.gem {
		s.add(burstBox(frame), 80+96*before.gem, 18)
	}
	s.add(paddleBox(ice, mirrored), between(before.paddle, after.paddle, frame)+2*cell, 422)
	for age := (len(s.trail) - 1) / 2; age >= 0; age-- {
		s.add(ballBox(age), s.trail[2*age].X, s.trail[2*age].Y)
	}
	if portals == 1 {
		twin := ball.X - columns*cell
		if ball.X < frameWidth/2 {
			twin = ball.X + columns*cell
		}
		s.add(ballBox(0), twin, ball.Y)
	}
	s.add(sideBox(portals), cell/2, frameHeight/2)
	s.add(sideBox(portals), frameWidth-cell/2, frameHeight/2)
}

// add places a sprite by its centre.
func (s *scene) add(sprite box, x, y int) {
	for _, word := range [device.SpriteLen]int{sprite[0], sprite[1], sprite[2], sprite[3], x - sprite[2]/2, y - sprite[3]/2} {
		s.words = append(s.words, int32(word))
	}
}

// between returns the pixel at the middle of a cell, part of the way from one to another.
func between(before, after, frame int) int {
	return ((before+1)*(tickFrames-1-frame)+(after+1)*(frame+1))*cell/tickFrames + cell/2
}
