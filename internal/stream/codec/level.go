package codec

// levels are those of H.264 table A-1 from 3.1 up: the most macroblocks in a
// second and in a frame. Levels that differ only in bitrate are left out.
var levels = []struct {
	idc                 byte
	perSecond, perFrame int
}{
	{31, 108_000, 3600}, {32, 216_000, 5120}, {40, 245_760, 8192}, {42, 522_240, 8704},
	{50, 589_824, 22_080}, {51, 983_040, maxBlocks},
}

// Level returns the level_idc that a decoder needs for such a stream: ten times
// the level, from 3.1, which every WebRTC client has, to 5.2.
func Level(width, height int, fps float64) byte {
	area, side := blocks(width)*blocks(height), blocks(max(width, height))
	for _, level := range levels {
		if area <= level.perFrame && side*side <= 8*level.perFrame && float64(area)*fps <= float64(level.perSecond) {
			return level.idc
		}
	}
	return 52
}
