package media

import (
	"fmt"
	"regexp"
	"strconv"
)

// Size is a frame's size in pixels, written like 832x480.
type Size struct{ Width, Height int }

var sizeSyntax = regexp.MustCompile(`^\s*([1-9]\d{0,8})\s*[xX×]\s*([1-9]\d{0,8})\s*$`)

// String returns a form that UnmarshalText reads back.
func (s Size) String() string { return fmt.Sprintf("%dx%d", s.Width, s.Height) }

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads 832x480 or 832×480.
func (s *Size) UnmarshalText(text []byte) error {
	sides := sizeSyntax.FindStringSubmatch(string(text))
	if sides == nil {
		return fmt.Errorf("%q is not a size; write a positive width and height like 832x480", text)
	}
	s.Width, _ = strconv.Atoi(sides[1])
	s.Height, _ = strconv.Atoi(sides[2])
	return nil
}
