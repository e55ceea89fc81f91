// A kernel with a fault to order, for the tests of the stand-in itself.
extern "C" __global__ void faulty(int *memory, int fault) {
  __shared__ int shared[64];
  const int i = threadIdx.x;
  if (fault != 'u') shared[i + (fault == 'i')] = i;
  if (fault == 'd' && i == 40) return;
  if (fault != 'r') __syncthreads();
  if (fault == 'a') memory = (int *)((char *)memory + 2);
  memory[i + (fault == 'o')] = shared[i & ~1];
}
