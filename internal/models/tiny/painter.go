package tiny

import (
	"errors"
	"fmt"
	"image/color"
	"image/png"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/tensor"
)

// painter draws a tick's frames on the device. Rollouts take turns with it.
type painter struct {
	device device.Device
	op     device.Paint
}

func loadPainter(on device.Device, arena *device.Arena) (*painter, error) {
	background, backgroundErr := uploadPicture(arena, "assets/background.png", 3)
	sheet, sheetErr := uploadPicture(arena, "assets/sprites.png", 4)
	return &painter{device: on, op: device.Paint{
		Out:        arena.Zeros(tensor.Uint8, tickFrames, frameHeight, frameWidth, 3),
		Background: background,
		Sheet:      sheet,
		Sprites:    arena.Zeros(device.Int32, tickFrames, frameSprites, device.SpriteLen),
	}}, errors.Join(backgroundErr, sheetErr)
}

func uploadPicture(arena *device.Arena, name string, channels int) (device.Array, error) {
	file, err := assets.Open(name)
	if err != nil {
		return device.Array{}, err
	}
	defer file.Close()
	picture, err := png.Decode(file)
	if err != nil {
		return device.Array{}, fmt.Errorf("reading %s: %w", name, err)
	}
	size := picture.Bounds().Size()
	pixels := make([]byte, 0, size.X*size.Y*channels)
	for y := range size.Y {
		for x := range size.X {
			c := color.NRGBAModel.Convert(picture.At(x, y)).(color.NRGBA)
			pixels = append(pixels, []byte{c.R, c.G, c.B, c.A}[:channels]...)
		}
	}
	return arena.Upload(pixels, tensor.Uint8, size.Y, size.X, channels), nil
}

func (p *painter) paint(sprites []int32) (device.Frames, error) {
	if err := p.device.Upload(p.op.Sprites, device.Bytes(sprites)); err != nil {
		return nil, err
	}
	if err := p.device.Run(&p.op); err != nil {
		return nil, err
	}
	return p.device.Frames(device.Video{Array: p.op.Out, Layout: tensor.THWC})
}
