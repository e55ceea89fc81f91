// The device, its primary context, and the rules for every call.

#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "standin.h"

namespace standin {

std::map<const void *, std::shared_ptr<Object>> objects;

namespace {

std::mutex lock;
bool initialised;
int retains;
const CUcontext primary = reinterpret_cast<CUcontext>(&retains);
thread_local std::vector<CUcontext> contexts;
const char *current_call = "";
Countdown planted_failure{"CUDA_STANDIN_FAIL"};

CUresult device_call(const char *name, CUdevice device, int rules, const std::function<void()> &body) {
  return call(name, rules | NEEDS_NO_CONTEXT, [&] {
    if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
    body();
    return CUDA_SUCCESS;
  });
}

}  // namespace

bool Countdown::is_due() {
  const char *text = getenv(variable);
  if (long now = text ? atol(text) : 0; now != setting) setting = now, uses = 0;
  return ++uses == setting;
}

void violation(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "stand-in libcuda: in %s: ", current_call);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  _exit(70);
}

CUresult call(const char *name, int rules, const std::function<CUresult()> &body) {
  std::lock_guard<std::mutex> held(lock);
  current_call = name;
  if (!initialised) violation("cuInit has not been called");
  if (!(rules & NEEDS_NO_CONTEXT) && (contexts.empty() || retains == 0)) violation("this thread has no current context");
  if (!(rules & CAPTURABLE) && this_thread_captures()) violation("not allowed during a capture");
  if (!planted_failure.is_due()) return body();
  invalidate_capture();
  if (rules & ALWAYS_ACTS) body();
  return CUDA_ERROR_UNKNOWN;
}

}  // namespace standin

using namespace standin;

CUresult cuInit(unsigned flags) {
  std::lock_guard<std::mutex> held(lock);
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (visible && !*visible) return CUDA_ERROR_NO_DEVICE;
  initialised = true;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult status, const char **text) {
  *text = status == CUDA_ERROR_NO_DEVICE ? "no device is visible" : status == CUDA_ERROR_UNKNOWN ? "planted failure" : nullptr;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// NVRTC asks any libcuda that it finds for a cache, and crashes if this is missing.
CUresult cuGetExportTable(const void **table, const CUuuid *) {
  *table = nullptr;
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return device_call(__func__, ordinal, 0, [&] { *device = 0; });
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  return device_call(__func__, device, 0, [&] { snprintf(name, size, "the stand-in for a GPU"); });
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  return device_call(__func__, device, 0, [&] {
    const bool major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    if (!major && attribute != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) violation("attribute %d is not modelled", attribute);
    *value = major ? 9 : 0;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return device_call(__func__, device, 0, [&] { *context = primary, retains++; });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return device_call(__func__, device, ALWAYS_ACTS, [&] {
    if (retains == 0) violation("the context is not retained");
    if (--retains == 0 && !objects.empty()) {
      violation("leak of %zu objects, among them %s", objects.size(), objects.begin()->second->kind());
    }
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  return device_call(__func__, device, 0, [&] { *flags = 0, *active = retains > 0; });
}

static CUresult push(CUcontext context) {
  if (context != primary || retains == 0) violation("%p is not a live context", static_cast<void *>(context));
  contexts.push_back(context);
  return CUDA_SUCCESS;
}

// This replaces the top of the thread's stack of contexts, and null pops it.
CUresult cuCtxSetCurrent(CUcontext context) {
  return call(__func__, NEEDS_NO_CONTEXT, [&] {
    if (!contexts.empty()) contexts.pop_back();
    return context ? push(context) : CUDA_SUCCESS;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return call(__func__, NEEDS_NO_CONTEXT, [&] { return push(context); });
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return call(__func__, ALWAYS_ACTS, [&] {
    if (context) *context = contexts.back();
    contexts.pop_back();
    return CUDA_SUCCESS;
  });
}
