package pattern

import "sync"

// The texture is a tile that scrolls, under a grain that changes every frame.
// Scrolling alone would cost an encoder next to nothing. The grain is faint and
// has several sizes, so it takes as many bits as it is offered and vanishes
// when there are few.
const (
	tileWidth, tileHeight = 128, 64
	scrollSpeed           = 2 // pixels a frame
	grains                = 2
)

// tiles returns the tile under each grain.
var tiles = sync.OnceValue(func() [][tileHeight][tileWidth]rgb {
	made := make([][tileHeight][tileWidth]rgb, grains)
	for grain := range made {
		for y := range tileHeight {
			for x := range tileWidth {
				made[grain][y][x] = textureAt(x, y, grain)
			}
		}
	}
	return made
})

func textureAt(x, y, grain int) rgb {
	fine := 0
	for octave := range 3 {
		fine += hash(x>>octave, y>>octave, 3+grain*3+octave)%11 - 5
	}
	var colour rgb
	for channel := range colour {
		colour[channel] = byte(64 + smoothNoise(x, y, channel)/2 + fine)
	}
	return colour
}

// smoothNoise is in 0..255, and blends between random values on a grid that wraps with the tile.
func smoothNoise(x, y, seed int) int {
	const grid = 32
	corner := func(right, down int) int {
		return hash((x/grid+right)%(tileWidth/grid), (y/grid+down)%(tileHeight/grid), seed) % 256
	}
	across, down := x%grid, y%grid
	top := corner(0, 0)*(grid-across) + corner(1, 0)*across
	bottom := corner(0, 1)*(grid-across) + corner(1, 1)*across
	return (top*(grid-down) + bottom*down) / (grid * grid)
}

func hash(x, y, seed int) int {
	h := uint32(x)*0x9e3779b1 + uint32(y)*0x85ebca77 + uint32(seed+1)*0xc2b2ae3d
	h = (h ^ h>>15) * 0x2c1b3c6d
	h = (h ^ h>>13) * 0x297a2d39
	return int(h >> 16)
}
