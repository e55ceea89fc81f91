// Runs a kernel a block at a time, with a fiber for each of its threads.

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>

#include "standin.h"

namespace standin {

Running running;

namespace {

constexpr int WARP = 32, MAX_THREADS = 256;

enum State { FINISHED, AT_BARRIER, AT_EXCHANGE };

struct Fiber {
  jmp_buf resume;
  State state;
  uint32_t offered, received;
  int step;
};

// All that a kernel's thread may touch apart from shared and device memory.
struct Private {
  uint64_t arguments[MAX_PARAMETERS];
  // The odd size spreads the stacks' tops over the processor's cache.
  alignas(64) char stacks[MAX_THREADS][(64 << 10) + 320];
};

Fiber fibers[MAX_THREADS];
jmp_buf scheduler;

// swapcontext makes a system call, so a context only starts a fiber.
void yield(State state) {
  Fiber &fiber = fibers[running.thread];
  fiber.state = state;
  if (!_setjmp(fiber.resume)) _longjmp(scheduler, 1);
}

void resume(int thread) {
  running.thread = thread;
  if (!_setjmp(scheduler)) _longjmp(fibers[thread].resume, 1);
}

void fiber_main() {
  for (;;) {
    yield(FINISHED);
    running.launch->kernel->invoke(reinterpret_cast<const Private *>(running.private_start)->arguments);
  }
}

void start_fiber(int thread, Private *memory) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {};
  context.uc_stack.ss_sp = memory->stacks[thread], context.uc_stack.ss_size = sizeof memory->stacks[thread];
  makecontext(&context, fiber_main, 0);
  running.thread = thread;
  if (!_setjmp(scheduler)) setcontext(&context);
}

Private *start_fibers() {
  auto memory = new Private;
  running.private_start = reinterpret_cast<char *>(memory), running.private_end = reinterpret_cast<char *>(memory + 1);
  for (int thread = 0; thread < MAX_THREADS; thread++) start_fiber(thread, memory);
  return memory;
}

// Returns where a range of threads stopped, which must be the same for all.
State common_state(int first, int count) {
  for (int i = first; i < first + count; i++) {
    if (fibers[i].state != fibers[first].state) {
      violation("%s: threads %d and %d diverge at a barrier or a shuffle", running.launch->kernel->name, first, i);
    }
  }
  return fibers[first].state;
}

// Runs a warp to its next barrier or its end.
void run_warp(int first) {
  for (Fiber *lanes = fibers + first;;) {
    for (int i = 0; i < WARP; i++) resume(first + i);
    if (common_state(first, WARP) != AT_EXCHANGE) return;
    uint32_t votes = 0;
    for (int i = 0; i < WARP; i++) votes |= uint32_t{lanes[i].offered != 0} << i;
    for (int i = 0; i < WARP; i++) lanes[i].received = lanes[i].step ? lanes[i ^ lanes[i].step].offered : votes;
  }
}

void run_block(int threads) {
  running.first_phase = running.phase + 1;
  do {
    running.phase++;
    for (int first = threads - WARP; first >= 0; first -= WARP) run_warp(first);
  } while (common_state(0, threads) == AT_BARRIER);
}

}  // namespace

// Blocks and warps run backwards, against the order that a careless kernel would assume.
void execute(const Launch &launch) {
  static Private *const memory = start_fibers();
  std::copy(launch.arguments.begin(), launch.arguments.end(), memory->arguments);
  running.launch = &launch;
  for (unsigned y = launch.grid.y; y-- > 0;) {
    for (unsigned x = launch.grid.x; x-- > 0;) {
      running.block = {x, y, 0};
      run_block(launch.block.x);
    }
  }
  running.launch = nullptr;
}

Dim thread_index() { return {unsigned(running.thread), 0, 0}; }
Dim block_index() { return running.block; }
Dim block_size() { return running.launch->block; }
Dim grid_size() { return running.launch->grid; }
void barrier() { yield(AT_BARRIER); }

uint32_t exchange(unsigned mask, uint32_t value, int step) {
  if (mask != UINT32_MAX || step < 0 || step >= WARP) violation("only exchanges within a whole warp are modelled");
  Fiber &fiber = fibers[running.thread];
  fiber.offered = value, fiber.step = step;
  yield(AT_EXCHANGE);
  return fiber.received;
}

}  // namespace standin
