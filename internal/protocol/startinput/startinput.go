// Package startinput reads a model's start inputs from JSON, and makes up those
// that nobody is there to give.
package startinput

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/core/model"
)

// FromJSON reads the decoded "inputs" of an offer or a message. They must be decoded
// with UseNumber, so that a whole number that would be rounded can be refused.
func FromJSON(inputs map[string]any) (map[string]model.Value, error) {
	values := make(map[string]model.Value, len(inputs))
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		switch value := inputs[name].(type) {
		case string:
			values[name] = model.Value{Text: value}
		case json.Number:
			number, err := value.Float64()
			if err != nil {
				return nil, fmt.Errorf("start input %.64q: %.40s is not a finite number", name, value)
			}
			if err := CheckExact(name, value.String()); err != nil {
				return nil, err
			}
			values[name] = model.Value{Number: number}
		default:
			return nil, fmt.Errorf("start input %.64q must be a string or a number", name)
		}
	}
	return values, nil
}

// CheckExact refuses a whole number, written in digits, that a float64 would round.
func CheckExact(name, text string) error {
	if whole, ok := new(big.Int).SetString(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 10); ok {
		if _, accuracy := whole.Float64(); accuracy != big.Exact {
			return fmt.Errorf("start input %.64q: %.40s would be rounded; whole numbers are exact up to 2^53", name, text)
		}
	}
	return nil
}
