// A stand-in for NVIDIA's driver, for tests only. It runs the project's kernels on the
// CPU, does queued work as late as CUDA allows, and ends the process at the first misuse.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kernel.h"

namespace standin {

// Prints "stand-in libcuda: ..." and exits with status 70, so that no caller can ignore it.
[[noreturn]] void violation(const char *format, ...) __attribute__((format(printf, 1, 2)));

// What is special about an entry point.
enum Rules {
  NEEDS_NO_CONTEXT = 1,
  CAPTURABLE = 2,
  // It has its effect even when it reports a planted failure.
  ALWAYS_ACTS = 4,
};

// Runs an entry point's body under the lock, once its rules hold.
CUresult call(const char *name, int rules, const std::function<CUresult()> &body);

// A Countdown comes due at its Nth use after an environment variable was set to N.
struct Countdown {
  const char *variable;
  long setting = 0, uses = 0;
  bool is_due();
};

// An Object is whatever must be destroyed before its context is.
struct Object {
  virtual ~Object() = default;
  virtual const char *kind() const = 0;
};

// Live objects by handle. Memory's handle is its address.
extern std::map<const void *, std::shared_ptr<Object>> objects;

template <class Handle>
CUresult create(Handle *handle, std::shared_ptr<Object> object) {
  *handle = reinterpret_cast<Handle>(object.get());
  objects[object.get()] = object;
  return CUDA_SUCCESS;
}

template <class T>
std::shared_ptr<T> find(const void *handle) {
  auto found = objects.find(handle);
  auto object = found == objects.end() ? nullptr : std::dynamic_pointer_cast<T>(found->second);
  if (!object) violation("%p is not a live handle of the right kind", handle);
  return object;
}

// A Clock says, for each stream's number, how much of its work is known to come earlier.
using Clock = std::map<int, uint64_t>;

struct Allocation : Object {
  char *start;
  size_t size;
  bool pinned, freed = false;
  // The latest write, and the latest read, that each stream has queued.
  Clock writes, reads;

  Allocation(size_t size, bool pinned);
  ~Allocation() override;
  const char *kind() const override { return pinned ? "pinned memory" : "device memory"; }

  // Counts copies in flight on pinned pages, and keeps the host off them meanwhile.
  void guard(const char *first, size_t bytes, bool device_writes, int change);

 private:
  struct Page {
    int reads = 0, writes = 0;
  };
  std::vector<Page> pages;
};

// Returns the allocation that holds all of a range.
std::shared_ptr<Allocation> holder(const void *first, size_t bytes, bool pinned);

struct Use {
  std::shared_ptr<Allocation> memory;
  bool writes;
};

struct Work {
  std::string name;
  std::vector<Use> uses;
  std::function<void()> run;
};

// Adds work to a stream, or to the graph that it is capturing.
CUresult enqueue(CUstream stream, Work work);

bool this_thread_captures();
void invalidate_capture();
// Reports whether the host has waited for all of that work.
bool host_has_seen(const Clock &work);

struct Launch {
  const Kernel *kernel;
  Dim grid, block;
  std::vector<uint64_t> arguments;
  std::vector<Use> uses;
};

void execute(const Launch &launch);

// What access.cpp needs to know of the running kernel.
struct Running {
  const Launch *launch = nullptr;
  // The fibers' stacks, and the arguments.
  const char *private_start, *private_end;
  // A phase lasts from one barrier to the next. No two blocks share one.
  uint64_t first_phase = 0, phase = 0;
  Dim block;
  int thread;
};
extern Running running;

}  // namespace standin
