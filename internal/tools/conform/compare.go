package conform

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
)

// comparer finds the first difference between two parsed JSON values.
type comparer struct{ inputs inputs }

// anyValue is the tolerance of a field that only has to be there.
var anyValue = math.Inf(1)

func (c comparer) compare(path string, got, want any, tolerance float64) error {
	if tolerance == anyValue {
		return nil
	}
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return c.compareObjects(path, got, want)
		}
	case []any:
		if got, ok := got.([]any); ok {
			return c.compareLists(path, got, want, tolerance)
		}
	case json.Number:
		if got, ok := got.(json.Number); ok && within(got, want, tolerance) {
			return nil
		}
	default:
		if got == want {
			return nil
		}
		if got, want, at := firstDifference(got, want); at > 0 {
			return fmt.Errorf("%s from character %d: got %s, want %s", path, at, brief(got), brief(want))
		}
	}
	return fmt.Errorf("%s: got %s, want %s", path, brief(got), brief(want))
}

func (c comparer) compareObjects(path string, got, want map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if _, has := got[key]; !has {
			return fmt.Errorf("%s: got no %q, want %s", path, key, brief(want[key]))
		}
		if err := c.compare(path+"."+key, got[key], want[key], c.inputs.tolerance(want, key)); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(got)) {
		if _, has := want[key]; !has {
			return fmt.Errorf("%s: got %q too, as %s", path, key, brief(got[key]))
		}
	}
	return nil
}

func (c comparer) compareLists(path string, got, want []any, tolerance float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("%s: got %d entries %s, want %d entries %s", path, len(got), brief(got), len(want), brief(want))
	}
	for i := range want {
		if err := c.compare(fmt.Sprintf("%s[%d]", path, i), got[i], want[i], tolerance); err != nil {
			return err
		}
	}
	return nil
}

// within compares whole numbers exactly: nanoseconds outgrow a float64.
func within(got, want json.Number, tolerance float64) bool {
	gotWhole, gotErr := got.Int64()
	wantWhole, wantErr := want.Int64()
	if gotErr == nil && wantErr == nil && tolerance == 0 {
		return gotWhole == wantWhole
	}
	gotReal, gotErr := got.Float64()
	wantReal, wantErr := want.Float64()
	return gotErr == nil && wantErr == nil && math.Abs(gotReal-wantReal) <= tolerance
}

const briefLen = 80

// firstDifference skips what two long strings have in common.
func firstDifference(got, want any) (gotRest, wantRest string, at int) {
	gotRest, _ = got.(string)
	wantRest, _ = want.(string)
	for len(wantRest) > briefLen && at < min(len(gotRest), len(wantRest)) && gotRest[at] == wantRest[at] {
		at++
	}
	return gotRest[at:], wantRest[at:], at
}

func brief(value any) string {
	text, err := json.Marshal(value)
	if err != nil || len(text) > briefLen {
		return fmt.Sprintf("%.*s...", briefLen, text)
	}
	return string(text)
}
