// Comes before NVIDIA's cuda.h on the include path, to adapt gorgonia.org/cu.
#ifndef WORLDTICK_CUDA_H
#define WORLDTICK_CUDA_H

#include_next <cuda.h>

#if CUDA_VERSION < 12000
#error "worldtick needs CUDA 12 or later"
#endif

// cu calls cuInit as the program starts, and exits if there is no GPU. That would
// take --help and --backend cpu with it, so gpu.Open makes the real call.
#ifndef WORLDTICK_REAL_CUINIT
static inline CUresult worldtick_skip_init(unsigned int flags) {
  (void)flags;
  return CUDA_SUCCESS;
}
#define cuInit worldtick_skip_init
#endif

// CUDA 13 gave these names new arguments. The driver still has the functions that cu knows.
#if CUDA_VERSION >= 13000
#undef cuCtxCreate
#undef cuMemAdvise
#undef cuMemPrefetchAsync
#undef cuGraphAddDependencies
#undef cuGraphGetEdges
#define cuCtxCreate cuCtxCreate_v2
CUresult cuCtxCreate_v2(CUcontext *, unsigned int, CUdevice);
CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUdevice);
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUdevice, CUstream);
CUresult cuGraphAddDependencies(CUgraph, const CUgraphNode *, const CUgraphNode *, size_t);
CUresult cuGraphGetEdges(CUgraph, CUgraphNode *, CUgraphNode *, size_t *);
#endif

#endif
