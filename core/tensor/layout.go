package tensor

// Layout names a video tensor's axes in order: batch, view, time, channel,
// height and width. The empty Layout means AutoLayout.
type Layout string

// The layouts.
const (
	// AutoLayout reads rank 6 as BVTCHW, and rank 4 as TCHW if axis 1 has
	// size 3 (so TCHW wins a tie) and as THWC otherwise.
	AutoLayout Layout = "auto"
	HWC        Layout = "hwc"
	CHW        Layout = "chw"
	THWC       Layout = "thwc"
	TCHW       Layout = "tchw"
	BTCHW      Layout = "btchw"
	BCTHW      Layout = "bcthw"
	BVTCHW     Layout = "bvtchw"
)

// UnmarshalText reads a layout's name in any letter case.
func (l *Layout) UnmarshalText(text []byte) error {
	return parseName(l, "layout", text, AutoLayout, HWC, CHW, THWC, TCHW, BTCHW, BCTHW, BVTCHW)
}

// Range says which values are black and white. The empty Range means AutoRange.
type Range string

// The ranges.
const (
	// AutoRange is MinusOneOne for floats and ByteRange for bytes.
	AutoRange   Range = "auto"
	MinusOneOne Range = "minus_one_one"
	ZeroOne     Range = "zero_one"
	ByteRange   Range = "uint8"
)

// UnmarshalText reads a range's name in any letter case.
func (r *Range) UnmarshalText(text []byte) error {
	return parseName(r, "range", text, AutoRange, MinusOneOne, ZeroOne, ByteRange)
}
