package main

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>

typedef int converter(const uint8_t *, int, uint8_t *, int, uint8_t *, int, uint8_t *, int, int, int);

static void *find_converter(void) {
  void *library = dlopen("libyuv.so.0", RTLD_NOW);
  return library ? dlsym(library, "RAWToI420") : 0; // libyuv's name for bytes in the order R, G, B
}

static void convert(void *found, const uint8_t *rgb, uint8_t *y, uint8_t *u, uint8_t *v, int width, int height) {
  ((converter *)found)(rgb, 3 * width, y, width, u, width / 2, v, width / 2, width, height);
}
*/
import "C"

import "github.com/worldtick/worldtick/core/media"

// loadLibyuv finds the library at run time, so that the project builds without it.
func loadLibyuv() (toI420 func(rgb []byte, dst *media.I420), err error) {
	found := C.find_converter()
	if found == nil {
		return nil, missing("libyuv (apt install libyuv0)")
	}
	first := func(data []byte) *C.uint8_t { return (*C.uint8_t)(&data[0]) }
	return func(rgb []byte, dst *media.I420) {
		C.convert(found, first(rgb), first(dst.Y), first(dst.U), first(dst.V), C.int(dst.Width), C.int(dst.Height))
	}, nil
}
