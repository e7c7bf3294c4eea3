// Runs 60 steps of 50 ms on every multiprocessor and then 60 on one, and prints the joules that NVML counts for each
// half.
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "spin.cuh"

#define CHECK(call) \
  if (call) fprintf(stderr, "failed: %s\n", #call), exit(3)

// It goes by the GPU's wall clock, so it always ends.
__global__ void burn(float* out, long long nanoseconds) {
  float a = threadIdx.x, b = blockIdx.x;
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    for (int i = 0; i < 1024; i++) a = a * 0.9991f + 0.37f, b = b * -0.9993f + a;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
  if (a + b == 12345.0f) *out = a;
}

int main() {
  cudaDeviceProp device;
  float* out;
  CHECK(cudaGetDeviceProperties(&device, 0));
  CHECK(cudaMalloc(&out, sizeof(float)));
  std::string uuid = "GPU";
  for (int at = 0; at < 16; at++) {
    char digits[3];
    snprintf(digits, sizeof digits, "%02x", (unsigned char)device.uuid.bytes[at]);
    uuid += std::string(at == 0 || at == 4 || at == 6 || at == 8 || at == 10 ? "-" : "") + digits;
  }
  void *nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY), *handle;
  CHECK(!nvml);
  CHECK(((int (*)())dlsym(nvml, "nvmlInit_v2"))());
  CHECK(((int (*)(const char*, void**))dlsym(nvml, "nvmlDeviceGetHandleByUUID"))(uuid.c_str(), &handle));
  const auto total = (int (*)(void*, unsigned long long*))dlsym(nvml, "nvmlDeviceGetTotalEnergyConsumption");

  // The clocks rise, and the profiler finds the device.
  burn<<<device.multiProcessorCount, 1024>>>(out, 2 * SECOND);
  CHECK(cudaDeviceSynchronize());
  unsigned long long millijoules[3];
  CHECK(total(handle, &millijoules[0]));
  for (int half = 0; half < 2; half++) {
    for (int step = 0; step < 60; step++) {
      nvtxRangePushA("step");
      burn<<<half == 0 ? device.multiProcessorCount : 1, 1024>>>(out, 50 * MILLISECOND);
      CHECK(cudaDeviceSynchronize());
      nvtxRangePop();
    }
    CHECK(total(handle, &millijoules[half + 1]));
  }
  printf("heavy %.3f light %.3f\n", (millijoules[1] - millijoules[0]) / 1e3, (millijoules[2] - millijoules[1]) / 1e3);
}
