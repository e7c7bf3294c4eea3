// Stands in for libcuda.so.1: it loads the injected library as the real one does, and tells cupti.c of each call.
#include <dlfcn.h>
#include <stdlib.h>

#include "fake.h"

void (*fake_listener)(enum FakeEvent);

void fake_happen(enum FakeEvent event) {
  if (fake_listener) fake_listener(event);
}

int cuInit(unsigned flags) {
  (void)flags;
  const char* path = getenv("CUDA_INJECTION64_PATH");
  void* library = path ? dlopen(path, RTLD_LAZY) : NULL;
  if (library) ((int (*)(void))dlsym(library, "InitializeInjection"))();
  fake_happen(DRIVER_READY);
  return 0;
}

int cuDriverGetVersion(int* version) {
  *version = getenv("FAKE_DRIVER_VERSION") ? atoi(getenv("FAKE_DRIVER_VERSION")) : 13000;
  fake_happen(GET_VERSION);
  return 0;
}

#define FAILS(name) \
  int name(void) { return 100; }
FAILS(cuGetErrorName)
FAILS(cuDeviceGet)
FAILS(cuDeviceGetCount)
FAILS(cuDeviceGetName)
FAILS(cuDevicePrimaryCtxRetain)
FAILS(cuCtxSetCurrent)
FAILS(cuCtxGetCurrent)
FAILS(cuModuleLoadData)
FAILS(cuModuleGetFunction)
FAILS(cuMemAlloc_v2)
FAILS(cuMemcpyHtoD_v2)
FAILS(cuMemcpyDtoH_v2)
FAILS(cuMemsetD8_v2)
FAILS(cuLaunchKernel)
FAILS(cuStreamSynchronize)
