// The worst case for a tracer: empty kernels launched as fast as one thread can.
// usage: launch_storm [LAUNCHES [turns]]   prints the median cost of a launch over ten rounds, and its peak memory
// With `turns` it does so once for each line on its standard input, so that several copies can take turns.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void empty() {}

void storm(int launches) {
  const int rounds = 10, per_round = launches / rounds;
  std::vector<double> micros;
  for (int round = 0; round < rounds; round++) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < per_round; i++) empty<<<1, 32>>>();
    if (cudaDeviceSynchronize() != cudaSuccess) exit(1);
    std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
    micros.push_back(spent.count() / per_round);
  }
  std::sort(micros.begin(), micros.end());
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("us_per_launch %.3f peak_kb %ld\n", micros[rounds / 2], usage.ru_maxrss);
  fflush(stdout);
}

int main(int argc, char** argv) {
  const int launches = argc > 1 ? atoi(argv[1]) : 200000;
  if (argc <= 2) storm(launches);
  while (argc > 2 && getchar() == '\n') storm(launches);
}
