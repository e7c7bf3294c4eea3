// Work that is still running when the tracer flushes, or when the process ends.
// usage: in_flight long|steady|held|brief|unsynced
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>

#include "spin.cuh"

__global__ void tick(volatile long long* finished) {
  spin_for(200 * MICROSECOND);
  *finished = *finished + 1;
}

// Keeps the queue full throughout. Prints how many `tick`s had finished a second before the kill.
void steady() {
  volatile long long* finished;
  cudaHostAlloc((void**)&finished, sizeof *finished, cudaHostAllocMapped);
  *finished = 0;
  long long launched = 0;
  auto launch_for = [&](int milliseconds) {
    auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
    while (std::chrono::steady_clock::now() < end)
      if (launched - *finished < 100) tick<<<1, 1>>>(finished), launched++;
  };
  launch_for(700);
  printf("finished %lld\n", *finished);
  launch_for(1000);
  printf("launched %lld\n", launched);
  fflush(stdout);
  raise(SIGKILL);
}

// One stream spins while the other finishes `count` kernels.
void spin_beside(long long nanoseconds, int count) {
  cudaStream_t slow, fast;
  cudaStreamCreateWithFlags(&slow, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&fast, cudaStreamNonBlocking);
  // Loading a kernel would wait for the one that spins.
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, quick);
  spin<<<1, 1, 0, slow>>>(nanoseconds);
  for (int i = 0; i < count; i++) quick<<<1, 1, 0, fast>>>();
  cudaStreamSynchronize(fast);
}

int main(int argc, char** argv) {
  const std::string how = argc > 1 ? argv[1] : "";
  if (how == "steady") steady();
  if (how == "long") spin<<<1, 1>>>(5 * SECOND);
  if (how == "brief") spin_beside(500 * MILLISECOND, 5);
  if (how == "held") {
    spin_beside(2 * SECOND, 1000);
    usleep(600'000);
    raise(SIGKILL);
  }
  if (how == "unsynced") {
    spin<<<1, 1>>>(50 * MILLISECOND);
    return 0;
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}
