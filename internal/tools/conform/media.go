package conform

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

// mediaCase keeps names as strings, so that the real packages refuse unknown ones.
type mediaCase struct {
	Shape  []int  `json:"shape"`
	DType  string `json:"dtype"`
	Layout string `json:"layout"`
	Range  string `json:"range"`
	Data   []byte `json:"data"`
}

func (*mediaCase) tolerance(map[string]any, string) float64 { return 0 }
func (*mediaCase) check() error                             { return nil }

// run gives the host's RGB. A device makes only I420, which is held to that RGB's.
func (c *mediaCase) run(on device.Device) (any, error) {
	source := tensor.Tensor{DType: tensor.DType(c.DType), Shape: c.Shape, Data: c.Data}
	video, err := media.View(source, tensor.Layout(c.Layout), tensor.Range(c.Range))
	if err != nil {
		if _, deviceErr := c.convert(on); deviceErr == nil && len(c.Data) > 0 {
			return nil, fmt.Errorf("%s took what the host refused: %w", on.Name(), err)
		}
		return nil, refusal{err}
	}
	width, height := video.Size()
	rgb := tensor.New(tensor.Uint8, video.Len(), height, width, 3)
	for i := range video.Len() {
		if err := video.ToRGB(i, rgb.Data[i*height*width*3:][:height*width*3]); err != nil {
			return nil, err
		}
	}
	if video.Len() > 0 {
		if err := c.checkDevice(on, rgb); err != nil {
			return nil, err
		}
	}
	return map[string]any{"shape": rgb.Shape, "data": rgb.Data}, nil
}

func (c *mediaCase) checkDevice(on device.Device, rgb tensor.Tensor) error {
	video, err := media.View(rgb, tensor.THWC, tensor.ByteRange)
	if err != nil {
		return err
	}
	want, wantErr := allPictures(video)
	got, gotErr := c.convert(on)
	if err := errors.Join(wantErr, gotErr); err != nil {
		return err
	}
	if !bytes.Equal(got, want) {
		return fmt.Errorf("the I420 from %s is not that of the RGB", on.Name())
	}
	return nil
}

func (c *mediaCase) convert(on device.Device) (_ []byte, err error) {
	arena := device.NewArena(on)
	defer func() { err = errors.Join(err, arena.Free()) }()
	array := arena.Upload(c.Data, tensor.Uint8, len(c.Data))
	if err := arena.Err(); err != nil {
		return nil, err
	}
	// The shape is the case's claim, so it must not size the allocation.
	array.DType, array.Shape = tensor.DType(c.DType), c.Shape
	if array.Bytes() != len(c.Data) {
		return nil, fmt.Errorf("%v does not take %d bytes", array, len(c.Data))
	}
	frames, err := on.Frames(device.Video{Array: array, Layout: tensor.Layout(c.Layout), Range: tensor.Range(c.Range)})
	if err != nil {
		return nil, err
	}
	defer frames.Release()
	return allPictures(frames)
}

func allPictures(frames media.Frames) (all []byte, err error) {
	picture := media.NewI420(frames.Size())
	for i := range frames.Len() {
		if err := frames.ToI420(i, picture); err != nil {
			return nil, err
		}
		all = append(all, picture.Pix...)
	}
	return all, nil
}
