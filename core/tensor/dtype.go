package tensor

import (
	"fmt"
	"slices"
	"strings"
)

// DType is an element type.
type DType string

// The element types.
const (
	Uint8    DType = "uint8"
	Float16  DType = "float16"
	BFloat16 DType = "bfloat16"
	Float32  DType = "float32"
)

// Size returns the bytes of one element, or 0 for an unknown type.
func (d DType) Size() int {
	switch d {
	case Uint8:
		return 1
	case Float16, BFloat16:
		return 2
	case Float32:
		return 4
	}
	return 0
}

// UnmarshalText reads a type's name in any letter case.
func (d *DType) UnmarshalText(text []byte) error {
	return parseName(d, "dtype", text, Uint8, Float16, BFloat16, Float32)
}

func parseName[Name ~string](into *Name, what string, text []byte, valid ...Name) error {
	name := Name(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains(valid, name) {
		return fmt.Errorf("unknown %s %q; use one of %v", what, text, valid)
	}
	*into = name
	return nil
}
