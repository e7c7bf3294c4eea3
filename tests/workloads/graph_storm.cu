// One graph of a thousand kernels, a copy and a memset, replayed again and again.
// usage: graph_storm MILLIONS   after each million kernels, prints its peak memory and the GPU's used memory
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>

__global__ void count(unsigned* counter) { *counter += 1; }

static void check(cudaError_t status) {
  if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), exit(1);
}

int main(int argc, char** argv) {
  const unsigned millions = argc > 1 ? atoi(argv[1]) : 1;
  unsigned *counters, counted;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  check(cudaMalloc(&counters, 3 * sizeof(unsigned)));
  check(cudaMemset(counters, 0, 3 * sizeof(unsigned)));
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 1000; node++) count<<<1, 1, 0, stream>>>(counters);
  check(cudaMemcpyAsync(counters + 1, counters, sizeof(unsigned), cudaMemcpyDeviceToDevice, stream));
  check(cudaMemsetAsync(counters + 2, 0, sizeof(unsigned), stream));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph));
  for (unsigned million = 0; million < millions; million++) {
    for (int launch = 1; launch <= 1000; launch++) {
      check(cudaGraphLaunch(replay, stream));
      if (launch % 10 == 0) check(cudaStreamSynchronize(stream));
    }
    size_t free_bytes, all_bytes;
    rusage usage;
    check(cudaMemGetInfo(&free_bytes, &all_bytes));
    getrusage(RUSAGE_SELF, &usage);
    printf("peak_kb %ld gpu_kb %zu\n", usage.ru_maxrss, (all_bytes - free_bytes) / 1024);
  }
  check(cudaMemcpy(&counted, counters, sizeof counted, cudaMemcpyDeviceToHost));
  return counted != millions * 1000000;
}
