// Stands in for libcuda.so.1: it loads the injected library as the real one does, and tells cupti.c of each call.
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fake.h"

void (*fake_listener)(enum FakeEvent);

void fake_happen(enum FakeEvent event) {
  if (fake_listener) fake_listener(event);
}

void (*fake_graph_listener)(const char*, int, int);

void fake_graph(const char* verb, int slot, int source) {
  if (fake_graph_listener) fake_graph_listener(verb, slot, source);
}

// Through a pointer, or a fortified build would call another function than the real one does.
static void print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int (*volatile print_list)(FILE*, const char*, va_list) = vfprintf;
  print_list(stderr, format, arguments);
  va_end(arguments);
}

void fake_assert(const char* function) {
  for (int thread = 0; thread < 2; thread++) {
    print("%s", "gather.cu"), print(":%u", 16), print(": %s", function);
    print(": block: [%d,0,0], thread: [%d,0,0", 0, thread), print("] Assertion `%s", "i < n"),
        print("%s", "` failed.\n");
  }
}

int fake_has_started;

int cuInit(unsigned flags) {
  (void)flags;
  const char* path = getenv("CUDA_INJECTION64_PATH");
  void* library = path ? dlopen(path, RTLD_LAZY) : NULL;
  if (library) ((int (*)(void))dlsym(library, "InitializeInjection"))();
  fake_happen(DRIVER_READY);
  fake_has_started = 1;
  return 0;
}

int cuDriverGetVersion(int* version) {
  *version = getenv("FAKE_DRIVER_VERSION") ? atoi(getenv("FAKE_DRIVER_VERSION")) : 13000;
  fake_happen(GET_VERSION);
  return 0;
}

static __thread struct FakeKernel launched;

const struct FakeKernel* fake_kernel(void) { return &launched; }

// A function's handle is its name.
int cuModuleGetFunction(const char** function, void*, const char* name) { return *function = name, 0; }

int cuLaunchKernel(const char* function, unsigned blocks, unsigned, unsigned, unsigned threads) {
  launched = (struct FakeKernel){function, blocks, threads};
  fake_happen(DRIVER_LAUNCH);
  return 0;
}

void (*fake_memory_listener)(int, void*, int);

// It has no more than a gigabyte in one piece.
int cuMemAlloc_v2(size_t* address, size_t bytes) {
  static _Atomic size_t last;
  const int result = bytes > 1 << 30 ? 2 : 0;
  if (!result) *address = last += 1 << 30;
  if (fake_memory_listener) fake_memory_listener(0, (size_t[]){(size_t)address, bytes}, result);
  return result;
}

int cuMemFree_v2(size_t address) {
  if (fake_memory_listener) fake_memory_listener(1, &address, 0);
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context) { return *context = (void*)1, 0; }
int cuDeviceGetCount(int* count) { return fake_has_started ? (*count = 1, 0) : 3; }
int cuDeviceGetName(char* name) { return strcpy(name, "Fake GPU"), 0; }

#define DOES_NOTHING(name) \
  int name(void) { return 0; }
DOES_NOTHING(cuGetErrorName)
DOES_NOTHING(cuDeviceGet)
DOES_NOTHING(cuCtxSetCurrent)
DOES_NOTHING(cuCtxGetCurrent)
DOES_NOTHING(cuModuleLoadData)
DOES_NOTHING(cuMemcpyHtoD_v2)
DOES_NOTHING(cuMemcpyDtoH_v2)
DOES_NOTHING(cuMemsetD8_v2)
DOES_NOTHING(cuStreamSynchronize)
