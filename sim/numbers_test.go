package sim_test

import (
	"context"
	"strings"
	"testing"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/sim"
)

// counter is a walker with a number to start from, and a whole number to set.
type counter struct{ model.Model }

func (c counter) Describe(ctx context.Context) (model.Info, error) {
	info, err := c.Model.Describe(ctx)
	info.StartInputs = []model.StartInput{{Name: "id", Kind: model.NumberInput}}
	info.Input.Controls = []input.Control{{Name: "count", Kind: input.IntegerControl}}
	return info, err
}

func TestAScenariosWholeNumberIsExactOrRefused(t *testing.T) {
	const script = `
duration: 2s
clients:
  rounded: {script: [{at: 0s, do: connect, inputs: {id: ODD}}]}
  exact: {script: [{at: 100ms, do: connect, inputs: {id: 1_000}}, {at: 500ms, do: set, name: count, value: ODD}]}`
	for _, odd := range []string{"9007199254740993", "9_007_199_254_740_993"} { // 2^53 + 1
		var count any
		result := run(t, strings.ReplaceAll(script, "ODD", odd), func(clk clock.Clock) model.Model { return counter{walkerWith("")(clk)} },
			sim.OnFrame(func(frame sim.Frame) error { count = frame.Input.Controls["count"]; return nil }))
		if len(result.Failures) != 1 || !strings.Contains(result.Report, "would be rounded") || count != int64(1<<53+1) {
			t.Errorf("%s: the model got %v\n%s", odd, count, result.Report)
		}
	}
}
