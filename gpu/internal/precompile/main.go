//go:build cuda

// Precompile writes the kernels as machine code, for make gpu-check.
//
//	precompile FOLDER CAPABILITY...
package main

import (
	"log"
	"os"
	"strconv"

	"github.com/worldtick/worldtick/gpu/internal/kernels"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: precompile FOLDER CAPABILITY...")
	}
	for _, text := range os.Args[2:] {
		capability, err := strconv.Atoi(text)
		if err != nil {
			log.Fatalf("%q is not a compute capability such as 90", text)
		}
		if err := kernels.Precompile(os.Args[1], capability); err != nil {
			log.Fatal(err)
		}
	}
}
