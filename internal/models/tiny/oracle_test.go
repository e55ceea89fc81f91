package tiny

import (
	"cmp"
	"math/rand/v2"
)

// oracle plays by the true rules. It shares no code and no seed with the training.
type oracle struct {
	state
	rules         rules
	dx, dy, slide int
	random        *rand.Rand
	whim          key
	aim           int
}

func newOracle(world int) *oracle {
	return &oracle{
		state: firstState, rules: rules{world & 1, world >> 1 & 1, world >> 2 & 1},
		dx: 1, dy: 1, random: rand.New(rand.NewPCG(uint64(world), 7)),
	}
}

// choose chases the ball and aims for the gem, and sometimes misses.
func (o *oracle) choose() key {
	if o.random.IntN(4) == 0 {
		o.whim = key(o.random.IntN(3))
	}
	if o.y == 1 {
		o.aim = o.random.IntN(7) - 1
	}
	if o.dy < 0 {
		return o.whim
	}
	landing := *o
	for landing.y < 11 {
		landing.moveBall()
	}
	for aim := 1; aim <= 3 && o.y < 11; aim++ {
		shot := landing
		for shot.paddle = landing.x - aim; shot.y > 0; {
			shot.moveBall()
		}
		if shot.x/3 == o.gem {
			o.aim = aim
		}
	}
	return noKey + key(cmp.Compare(landing.x-o.aim, o.paddle)*(1-2*o.rules[2]))
}

func (o *oracle) tick(pressed key) {
	o.moveBall()
	push := int(pressed-noKey) * (1 - 2*o.rules[2])
	if pressed == noKey && o.rules[1] == 1 {
		push = o.slide
	}
	paddle := min(max(o.paddle+push, 0), 19)
	o.paddle, o.slide = paddle, paddle-o.paddle
}

func (o *oracle) moveBall() {
	switch {
	case o.y == 13:
		o.x, o.y, o.dx, o.score = firstState.x, firstState.y, 1, max(o.score-1, 0)
		return
	case o.y == 0:
		o.dy = 1
		if o.x/3 == o.gem {
			o.gem, o.score = (5*o.gem+3)%8, min(o.score+1, 10)
		}
	case o.y == 11 && o.dy > 0 && o.paddle <= o.x && o.x < o.paddle+5:
		o.dx, o.dy = cmp.Compare(o.x, o.paddle+2), -1
	}
	if next := o.x + o.dx; o.rules[0] == 0 && (next < 0 || next >= columns) {
		o.dx = -o.dx
	}
	o.x, o.y = (o.x+o.dx+columns)%columns, o.y+o.dy
}
