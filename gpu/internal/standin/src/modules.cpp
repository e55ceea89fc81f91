// Modules and launches. A module only proves that NVRTC compiled a kernel: what runs
// is the same source, compiled for the CPU.

#include <elf.h>

#include <cstring>
#include <set>

#include "standin.h"

namespace standin {
namespace {

struct Function : Object {
  const Kernel *const kernel;
  explicit Function(const Kernel *kernel) : kernel(kernel) {}
  const char *kind() const override { return "a module's function"; }
};

struct Module : Object {
  std::set<std::string> names;
  std::vector<std::shared_ptr<Function>> functions;
  const char *kind() const override { return "a module"; }
};

// Each kernel in a cubin has a section of its own.
CUresult read_cubin(const char *image, Module &module) {
  auto header = reinterpret_cast<const Elf64_Ehdr *>(image);
  if (memcmp(image, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_CUDA) return CUDA_ERROR_INVALID_IMAGE;
  auto sections = reinterpret_cast<const Elf64_Shdr *>(image + header->e_shoff);
  for (int i = 0; i < header->e_shnum; i++) {
    const std::string name = image + sections[header->e_shstrndx].sh_offset + sections[i].sh_name;
    if (name.rfind(".text.", 0) == 0) module.names.insert(name.substr(strlen(".text.")));
  }
  return CUDA_SUCCESS;
}

void check_shape(const Launch &launch) {
  constexpr unsigned LAUNCH_BOUND = 256, MAX_ROWS = 65535;
  const Dim grid = launch.grid, block = launch.block;
  if (grid.x == 0 || grid.x > INT32_MAX || grid.y == 0 || grid.y > MAX_ROWS || grid.z != 1 || block.x == 0 ||
      block.x % 32 != 0 || block.x > LAUNCH_BOUND || block.y != 1 || block.z != 1) {
    violation("%s has a bad grid of %ux%ux%u blocks of %ux%ux%u threads", launch.kernel->name, grid.x, grid.y, grid.z,
              block.x, block.y, block.z);
  }
}

void take_arguments(Launch &launch, void **arguments) {
  for (int i = 0; i < launch.kernel->count; i++) {
    const Parameter parameter = launch.kernel->parameters[i];
    uint64_t value = 0;
    memcpy(&value, arguments[i], parameter == Parameter::WORD32 ? 4 : 8);
    launch.arguments.push_back(value);
    if (value && (parameter == Parameter::READS || parameter == Parameter::WRITES)) {
      launch.uses.push_back({holder(reinterpret_cast<void *>(value), 1, false), parameter == Parameter::WRITES});
    }
  }
}

}  // namespace
}  // namespace standin

using namespace standin;

CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
  return call(__func__, 0, [&] {
    auto module = std::make_shared<Module>();
    const CUresult status = read_cubin(static_cast<const char *>(image), *module);
    return status == CUDA_SUCCESS ? create(handle, module) : status;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call(__func__, ALWAYS_ACTS, [&] {
    for (auto &function : find<Module>(module)->functions) objects.erase(function.get());
    objects.erase(module);
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction *handle, CUmodule module_handle, const char *name) {
  return call(__func__, 0, [&] {
    auto module = find<Module>(module_handle);
    const Kernel *kernel = kernels;
    while (kernel->name && strcmp(kernel->name, name) != 0) kernel++;
    if (!module->names.count(name)) return CUDA_ERROR_NOT_FOUND;
    if (!kernel->name) violation("%s is missing from the list in kernels.cpp", name);
    return create(handle, module->functions.emplace_back(std::make_shared<Function>(kernel)));
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments,
                        void **extra) {
  return call(__func__, CAPTURABLE, [&] {
    if (shared_bytes != 0 || extra) violation("dynamic shared memory and extra arguments are not modelled");
    Launch launch = {find<Function>(function)->kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, {}, {}};
    check_shape(launch);
    take_arguments(launch, arguments);
    return enqueue(stream, {launch.kernel->name, launch.uses, [=] { execute(launch); }});
  });
}
