// Package gpu is the CUDA back end for package device. It is empty unless built
// with -tags cuda, which 'make cuda' and gpu/with-cuda.sh set up.
//
// It is tested on a stand-in for NVIDIA's driver, and has not yet run on a GPU.
package gpu
