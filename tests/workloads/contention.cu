// Launches that compete for the counters. A kernel `add<N>` makes N additions.
// usage: contention threads|contexts|peers
#include <cuda.h>

#include <cstdio>
#include <string>
#include <thread>

#include "spin.cuh"

template <int N>
__global__ void add(float* x) {
  x[threadIdx.x] += 1;
}

// Returns whether each launch took effect exactly once.
template <int N>
bool add_ten_times() {
  float *x, last = 0;
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMalloc(&x, N * sizeof(float));
  cudaMemsetAsync(x, 0, N * sizeof(float), stream);
  for (int i = 0; i < 10; i++) add<N><<<1, N, 0, stream>>>(x);
  cudaMemcpyAsync(&last, x + N - 1, sizeof last, cudaMemcpyDeviceToHost, stream);
  return cudaStreamSynchronize(stream) == cudaSuccess && last == 10;
}

bool threads() {
  bool right[3];
  std::thread first([&] { right[0] = add_ten_times<100>(); }), second([&] { right[1] = add_ten_times<200>(); });
  right[2] = add_ten_times<300>();
  first.join();
  second.join();
  return right[0] && right[1] && right[2];
}

bool contexts() {
  CUcontext own;
  bool right = add_ten_times<100>();
  cuCtxCreate(&own, nullptr, 0, 0);
  right &= add_ten_times<200>();
  cuCtxDestroy(own);
  // Enough for the profiler to give the counters back.
  for (int i = 0; i < 1500; i++) quick<<<1, 1>>>();
  return add_ten_times<300>() && right;
}

__device__ volatile int arrived[2], met[2];

// Waits for its peer, but no longer than three seconds.
__global__ void ncclDevKernel_Exchange(int self) {
  arrived[self] = 1;
  for (int i = 0; i < 3000 && !arrived[1 - self]; i++) spin_for(MILLISECOND);
  met[self] = arrived[1 - self];
}

bool peers() {
  cudaStream_t streams[2];
  for (auto& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  for (int self = 0; self < 2; self++) ncclDevKernel_Exchange<<<1, 1, 0, streams[self]>>>(self);
  int seen[2] = {};
  cudaDeviceSynchronize();
  cudaMemcpyFromSymbol(seen, met, sizeof seen);
  printf("peers_met %d\n", seen[0] && seen[1]);
  return add_ten_times<100>();
}

int main(int argc, char** argv) {
  const std::string how = argc > 1 ? argv[1] : "";
  return !(how == "threads" ? threads() : how == "contexts" ? contexts() : peers());
}
