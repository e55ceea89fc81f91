//go:build cuda

package gpu_test

import (
	"fmt"
	"log"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/gpu"
)

// A white frame in the GPU's memory comes back as I420.
func ExampleOpen() {
	on, err := gpu.Open()
	if err != nil {
		log.Panic(err)
	}
	defer on.Close()

	white := device.NewArena(on).Upload(device.Bytes([]float32{1, 1, 1}), tensor.Float32, 3, 1, 1)
	frames, err := on.Frames(device.Video{Array: white, Layout: tensor.CHW})
	if err != nil {
		log.Panic(err)
	}
	defer frames.Release()
	picture := media.NewI420(frames.Size())
	fmt.Println(frames.ToI420(0, picture), picture.Y, picture.U, picture.V)
	// Output: <nil> [235 235 235 235] [128] [128]
}
