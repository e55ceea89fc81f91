package sweep

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/scenario"
)

// maxPoints bounds the combinations of one sweep.
const maxPoints = 10_000

//go:embed player.yaml
var onePlayer []byte

// OnePlayer returns the scenario that is swept when no file is given.
func OnePlayer() (*scenario.Scenario, error) {
	return scenario.Parse("the built-in scenario", onePlayer)
}

// Axis is a key and the values that it takes.
type Axis struct {
	Key    string
	Values []string
}

// ParseAxis reads "KEY=A,B,C". A comma inside brackets or braces does not split.
func ParseAxis(text string) (Axis, error) {
	key, list, _ := strings.Cut(text, "=")
	axis := Axis{Key: strings.TrimSpace(key)}
	depth, start := 0, 0
	for i, char := range list + "," {
		switch {
		case char == '[' || char == '{':
			depth++
		case char == ']' || char == '}':
			depth--
		case char == ',' && depth == 0:
			axis.Values, start = append(axis.Values, strings.TrimSpace(list[start:i])), i+1
		}
	}
	if axis.Key == "" || depth != 0 || slices.Contains(axis.Values, "") {
		return Axis{}, fmt.Errorf("%.64q is not a key with values; write it like model.step_time=300ms,500ms", text)
	}
	return axis, nil
}

// Point is one combination of values, one for each axis.
type Point struct {
	Values   []string
	Scenario *scenario.Scenario
}

// Grid returns every combination of the axes' values, each applied to a copy of
// base after the settings, which are "KEY=VALUE". The first axis changes fastest.
func Grid(base *scenario.Scenario, settings []string, axes []Axis, limits []scenario.Expectation) ([]Point, error) {
	count := 1
	for i, axis := range axes {
		if count *= len(axis.Values); count > maxPoints {
			return nil, fmt.Errorf("there are more combinations than the limit of %d", maxPoints)
		}
		if slices.ContainsFunc(axes[:i], func(earlier Axis) bool { return strings.EqualFold(earlier.Key, axis.Key) }) {
			return nil, fmt.Errorf("%s is varied twice; give all its values at once", axis.Key)
		}
	}
	points := make([]Point, count)
	for i := range points {
		all, rest := slices.Clone(settings), i
		for _, axis := range axes {
			value := axis.Values[rest%len(axis.Values)]
			points[i].Values, all = append(points[i].Values, value), append(all, axis.Key+"="+value)
			rest /= len(axis.Values)
		}
		var err error
		if points[i].Scenario, err = base.With(all); err != nil {
			return nil, fmt.Errorf("with %s: %w", printable(strings.Join(all, " ")), err)
		}
		if points[i].Scenario, err = points[i].Scenario.Limited(limits); err != nil {
			return nil, fmt.Errorf("--limit: %w", err)
		}
	}
	return points, nil
}
