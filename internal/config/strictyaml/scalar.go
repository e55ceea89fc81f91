package strictyaml

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var (
	plainNumber = regexp.MustCompile(`^[+-]?(\d+(_\d{3})*(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?$`)
	wholeNumber = regexp.MustCompile(`^[+-]?\d+(_\d{3})*(\.0{1,2})?$`)
	// splitNumber has a space between digits, as in "1 500 ms".
	splitNumber = regexp.MustCompile(`[\d.][\s\p{Z}]+[\d.]`)
	unitWord    = regexp.MustCompile(`[a-zµμ]+`)
)

var longUnits = map[string]string{
	"usec": "us", "microsecond": "us", "msec": "ms", "millisecond": "ms",
	"sec": "s", "second": "s", "min": "m", "minute": "m", "hr": "h", "hour": "h",
}

// Squeeze removes the spaces from a number with a unit, those that word
// processors put in too. It leaves "1 500" alone, for the caller to refuse.
func Squeeze(text string) string {
	if !strings.ContainsFunc(text, unicode.IsSpace) || splitNumber.MatchString(text) {
		return text
	}
	return strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "")
}

// ParseDuration reads a Go duration, also as "300 ms", "2 S" or "5 min". A
// number with no unit is refused, apart from 0.
func ParseDuration(text string) (time.Duration, error) {
	squeezed := strings.ToLower(Squeeze(text))
	if duration, err := time.ParseDuration(squeezed); err == nil {
		return duration, nil
	}
	if plainNumber.MatchString(squeezed) {
		return 0, fmt.Errorf("%.32[1]s has no unit; write %.32[1]sms or %.32[1]ss", squeezed)
	}
	duration, err := time.ParseDuration(unitWord.ReplaceAllStringFunc(squeezed, func(word string) string {
		if short, ok := longUnits[strings.TrimSuffix(word, "s")]; ok {
			return short
		}
		return word
	}))
	if err != nil {
		return 0, fmt.Errorf("%.64q is not a duration; write it like 300ms, 1.5s or 2m", text)
	}
	return duration, nil
}

// ParseNumber reads a finite decimal number.
func ParseNumber(text string) (float64, error) {
	trimmed := strings.TrimSpace(text)
	number, err := strconv.ParseFloat(strings.ReplaceAll(trimmed, "_", ""), 64)
	if err != nil || !plainNumber.MatchString(trimmed) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%.64q is not a number; write it like 1200 or 0.5, with no comma or unit", text)
	}
	return number, nil
}

func setScalar(target reflect.Value, text string, choices []string) error {
	if unmarshaler, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return unmarshaler.UnmarshalText([]byte(text))
	}
	switch {
	case target.Type() == durationType:
		return assign(target.SetInt, func(text string) (int64, error) {
			duration, err := ParseDuration(text)
			return int64(duration), err
		}, text)
	case target.Kind() == reflect.String && len(choices) > 0:
		return assign(target.SetString, func(text string) (string, error) { return Choose("value", text, choices) }, text)
	case target.Kind() == reflect.String:
		target.SetString(text)
		return nil
	case target.Kind() == reflect.Bool:
		return assign(target.SetBool, parseBool, text)
	case target.CanFloat():
		return assign(target.SetFloat, ParseNumber, text)
	case target.CanInt(), target.CanUint():
		return setWhole(target, text)
	}
	panic("strictyaml: cannot decode into " + target.Type().String())
}

func assign[T any](set func(T), parse func(string) (T, error), text string) error {
	value, err := parse(text)
	if err == nil {
		set(value)
	}
	return err
}

func parseBool(text string) (bool, error) {
	switch fold(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.64q is neither true nor false", text)
}

// setWhole reads decimal only: 010 is ten.
func setWhole(target reflect.Value, text string) error {
	trimmed := strings.TrimSpace(text)
	if !wholeNumber.MatchString(trimmed) {
		return fmt.Errorf("%.64q is not a whole number; write digits only, like 1200", text)
	}
	digits, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimPrefix(trimmed, "+"), "_", ""), ".")
	bits := target.Type().Bits()
	if target.CanUint() {
		number, err := strconv.ParseUint(digits, 10, bits)
		if err != nil {
			return fmt.Errorf("%.64s is not between 0 and %d", trimmed, uint64(math.MaxUint64)>>(64-bits))
		}
		target.SetUint(number)
		return nil
	}
	number, err := strconv.ParseInt(digits, 10, bits)
	if err != nil {
		return fmt.Errorf("%.64s does not fit in %d bits", trimmed, bits)
	}
	target.SetInt(number)
	return nil
}
