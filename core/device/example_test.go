package device_test

import (
	"fmt"
	"log"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/tensor"
)

// A network that counts modulo 3 feeds its own output back, without leaving the device.
func Example() {
	on := device.NewCPU(0)
	defer on.Close()

	arena := device.NewArena(on)
	table := arena.Upload(device.Bytes([]float32{0, 1, 0, 0, 0, 1, 1, 0, 0}), tensor.Float32, 3, 3)
	id, logits := arena.Zeros(device.Int32, 1), arena.Zeros(tensor.Float32, 1, 3)
	check(arena.Err())

	step, err := on.Record(
		&device.Embed{Out: logits, IDs: id, Table: table},
		&device.ArgMax{Out: id, In: logits},
	)
	check(err)
	next := make([]int32, 1)
	for range 4 {
		check(step.Launch())
		check(on.Download(device.Bytes(next), id))
		fmt.Print(next)
	}
	// Output: [1][2][0][1]
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
