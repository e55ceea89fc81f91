package media_test

import (
	"fmt"
	"log"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

func ExampleView() {
	// Two black frames of 5x3, with one white pixel in the second.
	chunk := tensor.New(tensor.Float32, 2, 3, 3, 5)
	for channel := range 3 {
		chunk.Set(1, 1, channel, 0, 4)
	}
	video, err := media.View(chunk, tensor.TCHW, tensor.ZeroOne)
	if err != nil {
		log.Fatal(err)
	}
	picture := media.NewI420(video.Size())
	if err := video.ToI420(1, picture); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d %d %d\n", picture.Width, picture.Height, picture.Y[:picture.Width])
	// Output: 6 4 [16 16 16 16 235 235]
}
