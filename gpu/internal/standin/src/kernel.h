// What the instrumented kernels and the rest of the stand-in know of each other.
#pragma once

#include <cstddef>
#include <cstdint>

namespace standin {

struct Dim {
  unsigned x, y, z;
};

enum class Parameter { WORD32, WORD64, READS, WRITES };

constexpr int MAX_PARAMETERS = 16;

struct Kernel {
  const char *name;
  void (*invoke)(const uint64_t *arguments);
  int count;
  Parameter parameters[MAX_PARAMETERS];
};

// The list ends with an entry that has no name.
extern const Kernel kernels[];

Dim thread_index();
Dim block_index();
Dim block_size();
Dim grid_size();
void barrier();
// Waits for the whole warp. With a step it returns that neighbour's value, and
// with none a bit for each lane whose value is not 0.
uint32_t exchange(unsigned mask, uint32_t value, int step);

}  // namespace standin
