package codec

import (
	"bytes"
	"math"
	"testing"

	"github.com/worldtick/worldtick/core/media"
)

func TestLevelsAreThoseOfTheStandard(t *testing.T) {
	for _, test := range []struct {
		width, height int
		fps           float64
		want          byte
	}{
		{16, 16, 1, 31}, {1280, 720, 30, 31}, {1280, 720, 31, 32}, {1280, 736, 1, 32}, {1920, 1080, 30, 40}, {1920, 1080, 60, 42},
		{2704, 16, 1, 31}, {16, 2720, 1, 32}, {4096, 16, 1, 40}, {3840, 2160, 30, 51}, {3840, 2160, 60, 52},
	} {
		if got := Level(test.width, test.height, test.fps); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestEscapingHidesStartCodesAndNothingElse(t *testing.T) {
	for _, payload := range [][]byte{{0, 0, 3, 1}, {0, 0, 3, 3}, {0, 0, 4}, {1, 0, 2}, {0, 0, 3, 0, 0, 3, 0, 128}} {
		if got := escape(unescape(payload)); !bytes.Equal(got, payload) {
			t.Errorf("%v came back as %v", payload, got)
		}
	}
}

func TestAKeyframesCostFollowsContrastInBothDirections(t *testing.T) {
	cost := func(level func(x, y int) int) float64 {
		picture := media.NewI420(64, 64)
		for i := range picture.Y {
			picture.Y[i] = byte(level(i%64, i/64))
		}
		return keyframeCost(picture)
	}
	flat, across, down := cost(func(int, int) int { return 90 }), cost(func(x, _ int) int { return x % 2 * 10 }), cost(func(_, y int) int { return y % 2 * 10 })
	if both := cost(func(x, y int) int { return (x + y) % 2 * 10 }); flat <= 0 || math.Abs(across-down) > 0.1 || across < 10*flat || math.Abs(both-across-down) > 0.2 {
		t.Errorf("flat costs %v, stripes %v and %v, and both %v", flat, across, down, both)
	}
}

func TestAnOvershootIsRepaidWithinBounds(t *testing.T) {
	const budget, cost = 1000, 1000 << 5 // on budget at the quantizer 30
	for name, test := range map[string]struct{ first, laterBudget, least, most float64 }{
		"a keyframe":                  {4 * budget, budget, -3.6, -2.4},
		"a burst beyond repaying":     {100 * budget, budget, -8.8, -7},
		"a frame that took nothing":   {0, budget, 0.3, 1.7},
		"a debt at a far higher rate": {9 * budget, budget / 4, -8.8, -7},
	} {
		r := rateControl{budget: budget, deltaCost: cost}
		r.record(int(test.first), 30, true)
		r.setBudget(test.laterBudget)
		spent := 0.0
		for range 80 {
			qp := r.quantizer(nil, false)
			size := cost / math.Exp2(float64(qp)/halvingQP)
			r.record(int(size), qp, false)
			if spent += size/test.laterBudget - 1; size < 0.45*test.laterBudget {
				t.Errorf("%s: a frame was starved to %.0f bytes", name, size)
			}
		}
		if spent < test.least || spent > test.most {
			t.Errorf("%s: the next frames spent %.1f budgets over", name, spent)
		}
	}
}

func TestTheQuantizerFollowsWhatFramesCost(t *testing.T) {
	r := rateControl{budget: 1000}
	r.record(1000, 30, true)
	// A frame of twice the cost moves the estimate a third of the way, and a cheap one refines by two at most.
	for _, step := range [][2]int{{0, 30}, {1000, 30}, {2000, 34}, {10, 32}, {10, 30}} {
		if step[0] > 0 {
			r.record(step[0], r.quantizer(nil, false), false)
		}
		if got := r.quantizer(nil, false); got != step[1] {
			t.Errorf("after a frame of %d bytes the quantizer is %d, want %d", step[0], got, step[1])
		}
	}
}
