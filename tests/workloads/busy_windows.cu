// Opens and closes windows while four other threads launch, copy and wait, as a server's do.
// Under --every, the profiler's start and stop open none, and only pass the time.
// usage: busy_windows WINDOWS   fails if a call does, or if a thread's kernels did not all run
#include <cuda_profiler_api.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

__global__ void count(unsigned* counter) { *counter += 1; }

static std::atomic<bool> is_over;
static std::atomic<int> ready;

static void check(cudaError_t status) {
  if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), _exit(1);
}

static void work(bool replays) {
  unsigned *counters, rounds = 0, counted;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMallocAsync(&counters, 3 * sizeof(unsigned), stream));
  check(cudaMemsetAsync(counters, 0, sizeof(unsigned), stream));
  const auto submit = [&] {
    for (int left = 10; left > 0; left--) count<<<1, 1, 0, stream>>>(counters);
    check(cudaMemcpyAsync(counters + 1, counters, sizeof(unsigned), cudaMemcpyDeviceToDevice, stream));
    check(cudaMemsetAsync(counters + 2, 0, sizeof(unsigned), stream));
  };
  if (replays) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    submit();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&replay, graph));
  }
  while (!is_over) {
    replays ? check(cudaGraphLaunch(replay, stream)) : submit();
    if (++rounds % 10 == 0) check(cudaStreamSynchronize(stream));
    if (rounds == 10) ready++;
  }
  check(cudaMemcpyAsync(&counted, counters, sizeof counted, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  if (counted != 10 * rounds) fprintf(stderr, "%u kernels of %u ran\n", counted, 10 * rounds), _exit(1);
}

int main(int argc, char** argv) {
  check(cudaFree(nullptr));
  std::vector<std::thread> threads;
  for (bool replays : {false, false, false, true}) threads.emplace_back(work, replays);
  while (ready < 4) usleep(1000);
  for (int left = argc > 1 ? atoi(argv[1]) : 1; left > 0; left--) {
    check(cudaProfilerStart());
    usleep(2000);
    check(cudaProfilerStop());
    usleep(1000);
  }
  is_over = true;
  for (std::thread& thread : threads) thread.join();
}
