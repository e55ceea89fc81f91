// Device and pinned memory, and the copies between them.

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "standin.h"

namespace standin {
namespace {

// There is this much of device memory, and as much again can be pinned.
constexpr size_t TOTAL = size_t{2} << 30;
constexpr int GARBAGE = 0xa5;
const size_t PAGE = sysconf(_SC_PAGESIZE);
size_t used[2];
Countdown planted_shortage{"CUDA_STANDIN_OUT_OF_MEMORY"};

char *address(CUdeviceptr pointer) { return reinterpret_cast<char *>(pointer); }

CUresult allocate(void **start, size_t size, bool pinned) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (planted_shortage.is_due() || size > TOTAL - used[pinned]) return CUDA_ERROR_OUT_OF_MEMORY;
  auto memory = std::make_shared<Allocation>(size, pinned);
  objects[*start = memory->start] = memory;
  used[pinned] += size;
  return CUDA_SUCCESS;
}

// A real driver may wait here, but does not promise to.
CUresult release(void *start, bool pinned) {
  auto memory = find<Allocation>(start);
  if (memory->pinned != pinned) violation("that is %s", memory->kind());
  if (!host_has_seen(memory->reads) || !host_has_seen(memory->writes)) violation("freed while queued work uses it");
  memory->freed = true;
  used[pinned] -= memory->size;
  objects.erase(start);
  return CUDA_SUCCESS;
}

// Copies between device memory and the pinned memory at host.
CUresult cross(CUstream stream, char *to, const char *from, size_t bytes, bool to_host) {
  const char *host = to_host ? to : from;
  auto pinned = holder(host, bytes, true), remote = holder(to_host ? from : to, bytes, false);
  pinned->guard(host, bytes, to_host, 1);
  auto copy = [=] {
    const size_t before = reinterpret_cast<uintptr_t>(host) % PAGE;
    mprotect(const_cast<char *>(host) - before, before + bytes, to_host ? PROT_READ | PROT_WRITE : PROT_READ);
    memcpy(to, from, bytes);
    pinned->guard(host, bytes, to_host, -1);
  };
  return enqueue(stream, {"a transfer", {{pinned, to_host}, {remote, !to_host}}, copy});
}

}  // namespace

Allocation::Allocation(size_t size, bool pinned) : size(size), pinned(pinned), pages(pinned ? size / PAGE + 1 : 0) {
  // The gap keeps a near miss from landing in a neighbour. Device memory gets
  // the 256-byte alignment that CUDA promises and no more.
  void *block;
  if (posix_memalign(&block, PAGE, size + 3 * PAGE) != 0) violation("the host is out of memory");
  start = static_cast<char *>(block) + PAGE + (pinned ? 0 : 256);
  memset(start, GARBAGE, size);
}

Allocation::~Allocation() { free(start - PAGE - (pinned ? 0 : 256)); }

void Allocation::guard(const char *first, size_t bytes, bool device_writes, int change) {
  auto protection = [&](size_t page) { return pages[page].writes ? PROT_NONE : pages[page].reads ? PROT_READ : PROT_READ | PROT_WRITE; };
  const size_t begin = (first - start) / PAGE, end = (first - start + bytes + PAGE - 1) / PAGE;
  for (size_t page = begin; page < end; page++) (device_writes ? pages[page].writes : pages[page].reads) += change;
  for (size_t page = begin, next = begin; page < end; page = next) {
    while (next < end && protection(next) == protection(page)) next++;
    if (mprotect(start + page * PAGE, (next - page) * PAGE, protection(page)) != 0) violation("mprotect failed");
  }
}

std::shared_ptr<Allocation> holder(const void *first, size_t bytes, bool pinned) {
  auto after = objects.upper_bound(first);
  auto memory = after == objects.begin() ? nullptr : std::dynamic_pointer_cast<Allocation>(std::prev(after)->second);
  if (!memory || memory->pinned != pinned || static_cast<const char *>(first) + bytes > memory->start + memory->size) {
    violation("%zu bytes at %p are out of bounds of any %s memory", bytes, first, pinned ? "pinned" : "device");
  }
  return memory;
}

}  // namespace standin

using namespace standin;

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  return call(__func__, 0, [&] {
    *free = TOTAL - used[false], *total = TOTAL;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAlloc(CUdeviceptr *start, size_t size) {
  return call(__func__, 0, [&] { return allocate(reinterpret_cast<void **>(start), size, false); });
}

CUresult cuMemHostAlloc(void **start, size_t size, unsigned flags) {
  return call(__func__, 0, [&] {
    if (flags != 0) violation("flags are not modelled");
    return allocate(start, size, true);
  });
}

CUresult cuMemFree(CUdeviceptr start) {
  return call(__func__, ALWAYS_ACTS, [&] { return release(address(start), false); });
}

CUresult cuMemFreeHost(void *start) {
  return call(__func__, ALWAYS_ACTS, [&] { return release(start, true); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  return call(__func__, CAPTURABLE, [&] {
    return enqueue(stream, {"a memset", {{holder(address(to), bytes, false), true}}, [=] { memset(address(to), value, bytes); }});
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call(__func__, CAPTURABLE, [&] {
    if (to < from + bytes && from < to + bytes) violation("the ranges overlap");
    std::vector<Use> uses = {{holder(address(to), bytes, false), true}, {holder(address(from), bytes, false), false}};
    return enqueue(stream, {"a copy", uses, [=] { memcpy(address(to), address(from), bytes); }});
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return call(__func__, 0, [&] { return cross(stream, address(to), static_cast<const char *>(from), bytes, false); });
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call(__func__, 0, [&] { return cross(stream, static_cast<char *>(to), address(from), bytes, true); });
}
