// The one module that NVRTC compiles, and that the tests' stand-in driver includes as C++.

#include "common.cu"

#include "cache.cu"
#include "i420.cu"
#include "layers.cu"
#include "paint.cu"
