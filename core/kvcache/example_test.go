package kvcache_test

import (
	"fmt"
	"log"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/tensor"
)

func Example() {
	cpu := device.NewCPU(0)
	defer cpu.Close()
	cache, err := kvcache.New(cpu, kvcache.Config{Sink: 2, Window: 4, DType: tensor.Uint8, KeyShape: []int{3}})
	if err != nil {
		log.Panic(err)
	}
	chunk := device.NewArena(cpu).Zeros(tensor.Uint8, 3)
	for index, tokens := range []string{"abc", "def", "ghi"} {
		check(cpu.Upload(chunk, []byte(tokens)))
		check(cache.Begin(index))
		check(cache.Write(0, chunk, chunk))
		keys, _, err := cache.Read(0)
		check(err)
		fmt.Printf("%s %v\n", keys.Data, cache.Ring().Positions())
	}
	// Output:
	// abc [0 1 2]
	// abcdef [0 1 2 3 4 5]
	// abfghi [0 1 5 6 7 8]
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
