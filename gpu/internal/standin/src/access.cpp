// Checks every load and store of a kernel. The compiler calls these functions because
// kernels.cpp is built with -fsanitize=thread,bounds.

#include "standin.h"

// The linker marks this library's zeroed data, which is where shared arrays lie.
extern "C" char __bss_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));

namespace standin {
namespace {

[[noreturn]] void fault(const char *what, const void *at) {
  violation("%s, block (%u,%u), thread %d: %s at %p", running.launch->kernel->name, running.block.x, running.block.y,
            running.thread, what, at);
}

// The latest use of one 4-byte word of shared memory.
struct Word {
  uint64_t write_phase, read_phase;
  int writer, reader;
};

constexpr int MANY_READERS = -1;
std::vector<Word> words((_end - __bss_start) / 4 + 1);

void check_shared(const char *at, bool writes) {
  Word &word = words[(at - __bss_start) / 4];
  const bool others_wrote = word.write_phase == running.phase && word.writer != running.thread;
  const bool others_read = word.read_phase == running.phase && word.reader != running.thread;
  if (others_wrote || (writes && others_read)) fault("race in shared memory", at);
  if (writes) {
    word.write_phase = running.phase, word.writer = running.thread;
    return;
  }
  if (word.write_phase < running.first_phase) fault("read of shared memory that the block has not written", at);
  word.read_phase = running.phase, word.reader = others_read ? MANY_READERS : running.thread;
}

inline void check(const void *address, size_t size, size_t alignment, bool writes) {
  auto at = static_cast<const char *>(address);
  if (!running.launch || (at >= running.private_start && at < running.private_end)) return;
  if (reinterpret_cast<uintptr_t>(at) & (alignment - 1)) fault("misaligned access", at);
  for (const Use &use : running.launch->uses) {
    if (at >= use.memory->start && at + size <= use.memory->start + use.memory->size && (use.writes || !writes)) return;
  }
  if (at < __bss_start || at + size > _end) fault(writes ? "write out of bounds" : "read out of bounds", at);
  for (size_t i = 0; i < size; i += 4) check_shared(at + i, writes);
}

}  // namespace
}  // namespace standin

using standin::check;

// A GPU has no unaligned access, so those hooks ask for the same alignment.
#define HOOKS(N)                                                         \
  void __tsan_read##N(void *at) { check(at, N, N, false); }              \
  void __tsan_write##N(void *at) { check(at, N, N, true); }              \
  void __tsan_unaligned_read##N(void *at) { check(at, N, N, false); }    \
  void __tsan_unaligned_write##N(void *at) { check(at, N, N, true); }

#pragma GCC visibility push(hidden)
extern "C" {
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)
void __tsan_read_range(void *at, size_t size) { check(at, size, 1, false); }
void __tsan_write_range(void *at, size_t size) { check(at, size, 1, true); }
void __tsan_init() {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit() {}
void __ubsan_handle_out_of_bounds(void *, void *index) { standin::fault("array index out of bounds", index); }
}
#pragma GCC visibility pop
