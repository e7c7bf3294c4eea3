// The less common ways to put work on a GPU.
// usage: launches entry-points|graph|slow-capture|reset|marathon|residual|paced
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "spin.cuh"

cudaStream_t stream;
char* memory;

cudaGraphExec_t capture(int kernels, int pause_microseconds = 0) {
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < kernels; i++) quick<<<1, 1, 0, stream>>>();
  usleep(pause_microseconds);
  cudaMemcpyAsync(memory, memory + 1024, 1024, cudaMemcpyDeviceToDevice, stream);
  cudaMemsetAsync(memory, 0, 1024, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  return runnable;
}

// Eight launches of `quick`, each by another call.
void entry_points() {
  nvtxNameCudaStreamA(nullptr, "default");
  quick<<<1, 1>>>();
  cudaLaunchConfig_t config = {1, 1};
  cudaLaunchKernelEx(&config, quick);
  cudaLaunchCooperativeKernel((void*)quick, 1, 1, nullptr);

  CUfunction function;
  cudaGetFuncBySymbol(&function, (void*)quick);
  cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  CUlaunchConfig driver_config = {1, 1, 1, 1, 1, 1};
  cuLaunchKernelEx(&driver_config, function, nullptr, nullptr);
  cuLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr);

  cudaGraphExec_t graph = capture(1);
  cudaGraphLaunch(graph, stream);
  cuGraphLaunch(graph, stream);
}

// A graph built before two windows, replayed five times in each, and again after them.
void graph_in_windows() {
  cudaGraphExec_t graph = capture(3);
  for (int window = 0; window < 2; window++) {
    cudaProfilerStart();
    nvtxRangePushA("replays");
    for (int i = 0; i < 5; i++) cudaGraphLaunch(graph, stream);
    nvtxRangePop();
    cudaProfilerStop();
    cudaGraphLaunch(graph, stream);
    usleep(150'000);
  }
}

// The tracer flushes during a capture, with work in flight. That must not break the capture.
void slow_capture() {
  spin<<<1, 1, 0, stream>>>(150 * MILLISECOND);
  cudaGraphLaunch(capture(3, 400'000), stream);
}

void reset() {
  quick<<<1, 1>>>();
  spin<<<1, 1, 0, stream>>>(MILLISECOND);
  cudaDeviceReset();
  quick<<<1, 1>>>();
}

// With few buffers on the device, a long run of graphs has been seen to get timestamps of zero.
void limit_device_buffers() {
  constexpr int POOL_LIMIT = 2;
  cuInit(0);
  void* cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
  auto set = cupti ? (int (*)(int, size_t*, void*))dlsym(cupti, "cuptiActivitySetAttribute") : nullptr;
  size_t limit = 8, size = sizeof limit;
  printf("pool_limited %d\n", set && set(POOL_LIMIT, &size, &limit) == 0);
}

// 2,500,000 kernels. Prints by how much the GPU's memory in use grew after the first fifth.
void marathon() {
  cudaGraphExec_t graph = capture(500);
  size_t early = 0, late, total;
  for (int i = 1; i <= 5000; i++) {
    cudaGraphLaunch(graph, stream);
    if (i % 50 == 0) cudaStreamSynchronize(stream);
    if (i == 1000) cudaMemGetInfo(&early, &total);
  }
  cudaMemGetInfo(&late, &total);
  printf("grown_mb %lld\n", ((long long)early - (long long)late) >> 20);
}

// The cost of a launch before, during and after a window.
void residual() {
  auto measure = [](const char* label) {
    std::vector<double> micros;
    for (int round = 0; round < 9; round++) {
      auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < 5000; i++) quick<<<1, 32>>>();
      cudaDeviceSynchronize();
      micros.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
                       5000);
    }
    std::sort(micros.begin(), micros.end());
    printf("%s %.3f\n", label, micros[4]);
  };
  measure("before");
  cudaProfilerStart();
  measure("during");
  cudaProfilerStop();
  measure("after");
}

// Two seconds of 10 ms kernels, each waited for, so that a timed window opens and closes during a call.
void paced() {
  for (int i = 0; i < 200; i++) {
    spin<<<1, 1>>>(10 * MILLISECOND);
    cudaDeviceSynchronize();
  }
}

int main(int argc, char** argv) {
  const std::string how = argc > 1 ? argv[1] : "";
  if (how == "marathon") limit_device_buffers();
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMalloc(&memory, 2048);
  if (how == "entry-points") entry_points();
  if (how == "graph") graph_in_windows();
  if (how == "slow-capture") slow_capture();
  if (how == "reset") reset();
  if (how == "marathon") marathon();
  if (how == "residual") residual();
  if (how == "paced") paced();
  return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
