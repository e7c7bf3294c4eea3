// The checks find each line by the comment that ends it.
#include <cuda_runtime.h>

__global__ void plain(float* values) { values[threadIdx.x] += 1; }

namespace app {

template <class T>
__global__ void scale(T* values, T factor) {
  values[threadIdx.x] *= factor;
}

static __global__ void hidden(float* values) { values[threadIdx.x] -= 1; }

inline bool step(float* values) {
  scale<<<1, 32>>>(values, 2.0f);  // scale
  hidden<<<1, 32>>>(values);       // hidden
  return cudaGetLastError() == cudaSuccess;
}

}  // namespace app

int main() {
  float host[32] = {}, *values;
  cudaMalloc(&values, sizeof host);                               // cudaMalloc
  cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice);  // cudaMemcpy
  plain<<<1, 32>>>(values);                                       // plain
  if (!app::step(values)) return 1;
  const cudaError_t status = cudaDeviceSynchronize();  // cudaDeviceSynchronize
  return status != cudaSuccess;
}
