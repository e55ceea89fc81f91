package codec

import (
	"math"

	"github.com/worldtick/worldtick/core/media"
)

const (
	// Below minQP the eye gains nothing.
	minQP = 14
	maxQP = 51
	// halvingQP is the rise of the quantizer that halves a frame's size.
	halvingQP = 6
	// keyframeBudgets is how many frames' bytes a keyframe may take.
	keyframeBudgets = 3
	// repayFrames is how many frames share the repayment of an overshoot.
	repayFrames = 8
	// maxRefinement bounds the quantizer's fall from one frame to the next,
	// since redrawing a still picture more finely costs as much as a keyframe.
	maxRefinement = 2
)

// rateControl picks each frame's quantizer. It replaces OpenH264's own, which
// analyses every picture and takes seconds to follow a new target.
// A frame's cost is its size in bytes, scaled to quantizer 0.
type rateControl struct {
	pixels float64
	// budget is the target in bytes a frame, and debt what was spent over it.
	budget, debt float64
	deltaCost    float64
	qp           int
}

func (r *rateControl) setBudget(budget float64) {
	r.budget = budget
	r.debt = min(r.debt, repayFrames*budget)
}

func (r *rateControl) quantizer(picture *media.I420, keyframe bool) int {
	if keyframe {
		return fit(r.pixels*keyframeCost(picture), keyframeBudgets*r.budget)
	}
	if r.deltaCost == 0 {
		return r.qp
	}
	allowed := max(r.budget-r.debt/repayFrames, r.budget/2)
	return max(fit(r.deltaCost, allowed), r.qp-maxRefinement)
}

func (r *rateControl) record(size, qp int, keyframe bool) {
	r.qp = qp
	r.debt = min(max(r.debt+float64(size)-r.budget, -r.budget), repayFrames*r.budget)
	if keyframe {
		return
	}
	cost := float64(size) * math.Exp2(float64(qp)/halvingQP)
	if r.deltaCost == 0 {
		r.deltaCost = cost
	}
	r.deltaCost += (cost - r.deltaCost) / 3
}

// fit returns the quantizer at which a frame of that cost has that size.
func fit(cost, size float64) int {
	return int(min(max(math.Round(halvingQP*math.Log2(cost/size)), minQP), maxQP))
}

// keyframeCost estimates the cost of a pixel from the contrast between
// neighbours, in a sparse sample.
func keyframeCost(picture *media.I420) float64 {
	const costPerLevel, flatCost, stride = 0.22, 0.1, 61
	var contrast, samples int
	for i := picture.Width + 1; i < picture.Width*picture.Height; i += stride {
		here := int(picture.Y[i])
		across, down := here-int(picture.Y[i-1]), here-int(picture.Y[i-picture.Width])
		contrast += max(across, -across) + max(down, -down)
		samples++
	}
	return flatCost + costPerLevel*float64(contrast)/float64(samples)
}
