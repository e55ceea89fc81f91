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
	if err := frames.ToI420(0, picture); err != nil {
		log.Panic(err)
	}
	fmt.Printf("Y %d, U %d, V %d\n", picture.Y, picture.U, picture.V)
	// Output: Y [235 235 235 235], U [128], V [128]
}
