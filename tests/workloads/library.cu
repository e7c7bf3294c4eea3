// known_counts under the counter library, and then the ways in which such a library can go wrong.
#include <cuda.h>
#include <gpu_prof_counters.h>

#define main known_counts
#include "known_counts.cu"
#undef main

__global__ void increment(float* x) { x[threadIdx.x] += 1; }

void print(const char* label, const gpu_prof_results& results) {
  for (size_t at = 0; at < results.kernel_count; at++) {
    const gpu_prof_kernel& kernel = results.kernels[at];
    printf("%s %s grid %u x%zu:", label, kernel.name, kernel.grid[0], kernel.launch_count);
    for (size_t counter = 0; counter < results.counter_count; counter++) printf(" %.0f", kernel.means[counter]);
    printf("\n");
  }
}

int main() {
  // There is no context yet.
  gpu_prof::Counters counters({"flop_count_sp", "flop_count_dp", "warps_launched"});
  counters.limit(nullptr, 3);
  counters.start();
  const int status = known_counts(0, nullptr);
  print("known", counters.stop());

  float* x;
  CUcontext before, after;
  CUfunction function;
  cudaMalloc(&x, 64 * sizeof(float));
  cudaGetFuncBySymbol(&function, (void*)increment);
  cuCtxGetCurrent(&before);
  void* arguments[] = {&x};
  cudaLaunchConfig_t config = {2, 64};
  increment<<<7, 64>>>(x);
  counters.start();
  increment<<<1, 64>>>(x);
  cudaLaunchKernelEx(&config, increment, x);
  cuLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr);
  print("again", counters.stop());
  increment<<<7, 64>>>(x);
  cuCtxGetCurrent(&after);

  try {
    gpu_prof::Counters({"flop_count_spp"});
  } catch (const std::runtime_error& error) {
    puts(error.what());
  }
  printf("available %zu\n", gpu_prof::Counters::available().size());
  return status || before != after || cudaDeviceSynchronize() != cudaSuccess;
}
