package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ControlKind is the type of a Control's value.
type ControlKind string

// The kinds of control, with the Go type of their values.
const (
	NumberControl  ControlKind = "number"  // float64
	IntegerControl ControlKind = "integer" // int64
	SwitchControl  ControlKind = "switch"  // bool
	ChoiceControl  ControlKind = "choice"  // string
	TextControl    ControlKind = "text"    // string
)

// Control is a parameter that the player can change during play.
type Control struct {
	Name  string      `json:"name"`
	Label string      `json:"label"`
	Kind  ControlKind `json:"kind"`
	// Default may be nil, for the first choice, or the kind's zero within the bounds.
	Default any `json:"default"`
	// Min and Max bound a number or an integer, unless both are 0.
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Step is the slider's step on the page. Values between steps are accepted.
	Step    float64  `json:"step,omitempty"`
	Choices []string `json:"choices,omitempty"`
}

// Parse checks a value against the declaration, and returns it in the kind's
// own type. A number may be any of int, int64, uint64, float64 and json.Number.
func (c *Control) Parse(value any) (any, error) {
	parsed, err := c.parse(value)
	if err != nil {
		return nil, fmt.Errorf("control %q: %w", c.Name, err)
	}
	return parsed, nil
}

// Initial returns the control's value before the player has set it.
func (c *Control) Initial() any {
	value, _ := c.parse(c.fallback()) // Spec.Validate has checked it
	return value
}

func (c *Control) fallback() any {
	switch {
	case c.Default != nil:
		return c.Default
	case c.Kind == SwitchControl:
		return false
	case c.Kind == ChoiceControl && len(c.Choices) > 0:
		return c.Choices[0]
	case c.Kind == NumberControl:
		return min(max(0, c.Min), c.Max)
	case c.Kind == IntegerControl:
		return min(max(0, math.Ceil(c.Min)), math.Floor(c.Max))
	}
	return ""
}

func (c *Control) parse(value any) (any, error) {
	text, isText := value.(string)
	switch c.Kind {
	case NumberControl, IntegerControl:
		return c.parseNumber(value)
	case SwitchControl:
		if _, ok := value.(bool); !ok {
			return nil, errors.New("the value must be true or false")
		}
	case ChoiceControl:
		if !isText || !slices.Contains(c.Choices, text) {
			return nil, fmt.Errorf("%.64q is not one of %q", fmt.Sprint(value), c.Choices)
		}
	case TextControl:
		if !isText {
			return nil, errors.New("the value must be text")
		}
		return text, checkLength(text)
	default:
		return nil, fmt.Errorf("unknown kind %q; use number, integer, switch, choice or text", c.Kind)
	}
	return value, nil
}

func (c *Control) parseNumber(value any) (any, error) {
	switch value.(type) {
	case int, int64, uint64, float64, json.Number:
	default:
		return nil, errors.New("the value must be a number")
	}
	text := fmt.Sprint(value)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !finite(number) {
		return nil, fmt.Errorf("%.40s is not a finite number", text)
	}
	if bounded := c.Min != 0 || c.Max != 0; bounded && (number < c.Min || number > c.Max) {
		return nil, fmt.Errorf("%.40s is not between %v and %v", text, c.Min, c.Max)
	}
	if c.Kind == NumberControl {
		if !strings.ContainsAny(text, ".eE") && math.Abs(number) >= 1<<53 && strconv.FormatFloat(number, 'f', 0, 64) != text {
			return nil, fmt.Errorf("%.40s would be rounded; a number holds whole values exactly only up to 2^53", text)
		}
		return number, nil
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, nil
	}
	if number != math.Trunc(number) || math.Abs(number) >= 1<<53 {
		return nil, fmt.Errorf("%.40s is not a whole number of at most 64 bits, written in digits", text)
	}
	return int64(number), nil
}

func (c *Control) validate() error {
	switch {
	case !finite(c.Min, c.Max, c.Step) || c.Min > c.Max || c.Step < 0:
		return fmt.Errorf("from %v to %v in steps of %v is not a range", c.Min, c.Max, c.Step)
	case c.Kind == ChoiceControl && len(c.Choices) == 0:
		return errors.New("a choice needs values to choose from")
	}
	if _, err := c.parse(c.fallback()); err != nil {
		return fmt.Errorf("its default: %w", err)
	}
	return nil
}

func checkLength(text string) error {
	if length := utf8.RuneCountInString(text); length > maxTextSize {
		return fmt.Errorf("%d characters are more than the limit of %d", length, maxTextSize)
	}
	return nil
}
