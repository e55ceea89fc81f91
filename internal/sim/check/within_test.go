package check

import (
	"math"
	"testing"

	"github.com/worldtick/worldtick/core/tensor"
)

func TestSurelyWithinSeesOneSampleInAnyPlace(t *testing.T) {
	const count, low, high = 7, -0.25, 1.5
	nan, infinity := float32(math.NaN()), float32(math.Inf(1))
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float16, tensor.BFloat16} {
		for _, value := range []float32{0, low, high, 1, -0.125, -0.26, -1, 1.52, 300, nan, -nan, infinity, -infinity} {
			for place := range count {
				data := make([]byte, count*dtype.Size())
				dtype.Store(data[place*dtype.Size():], value)
				if got := surelyWithin(tensor.Tensor{DType: dtype, Data: data}, low, high); got != (value >= low && value <= high) {
					t.Errorf("%s, %v in place %d: got %v", dtype, value, place, got)
				}
			}
		}
	}
}
