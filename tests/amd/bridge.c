/* Hands conda-forge's HIP and HSA 6.3.3 to a real rocprofiler-sdk, as AMD's own builds hand themselves. Preload it
 * beside the SDK, and name it first in HSA_TOOLS_LIB. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static void hand_over(const char* name, uint64_t version, void* table) {
  int (*take)(const char*, uint64_t, uint64_t, void**, uint64_t) = dlsym(RTLD_DEFAULT, "rocprofiler_set_api_table");
  take(name, version, 0, &table, 1);
}

bool OnLoad(void* table) { return hand_over("hsa", 11400, table), true; }

/* HIP does not export its table. In this build, hipGetErrorName begins with a call to the function that returns it. */
__attribute__((constructor)) static void hand_over_hip(void) {
  enum { CALL = 0xe8, CALL_BYTES = 5 };
  const char* code = dlsym(RTLD_DEFAULT, "hipGetErrorName");
  const char* call = code ? memchr(code, CALL, 24) : NULL;
  if (!call) return;
  int32_t distance;
  memcpy(&distance, call + 1, sizeof distance);
  hand_over("hip", 60303, ((void* (*)(void))(call + CALL_BYTES + distance))());
}
