// Measures two kernels that add to 100 and to 50 floats.
// nvcc add.cu -I GPU_PROF/crates/gpu-prof-counters/include -L GPU_PROF/target/release -lgpu_prof_counters
#include <gpu_prof_counters.h>

#include <iostream>

__global__ void add_to_100(float* x) { x[threadIdx.x] += 1; }
__global__ void add_to_50(float* x) { x[threadIdx.x] += 2; }

int main() try {
  float* x;
  cudaMalloc(&x, 100 * sizeof(float));
  cudaMemset(x, 0, 100 * sizeof(float));

  gpu_prof::Counters counters({"flop_count_sp", "warps_launched", "ipc"});
  std::cout << counters.passes() << " passes\n";
  counters.start();
  for (int turn = 0; turn < 5; turn++) {
    add_to_100<<<1, 100>>>(x);
    add_to_50<<<1, 50>>>(x);
  }
  std::cout << counters.stop().table;
} catch (const std::runtime_error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
