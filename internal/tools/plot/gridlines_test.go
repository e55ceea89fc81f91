package plot

import "testing"

func TestCoverTakesTheFinestRoundStepThatFits(t *testing.T) {
	for _, c := range []struct {
		value, step float64
		steps       int
	}{{5, 1, 5}, {5.1, 2, 3}, {100, 20, 5}, {1255, 500, 3}, {26, 10, 3}} {
		if step, steps := cover(c.value, 5); step != c.step || steps != c.steps {
			t.Errorf("%v gave %d steps of %v, want %d of %v", c.value, steps, step, c.steps, c.step)
		}
	}
}
