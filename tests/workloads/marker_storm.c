// NVTX ranges as fast as one thread can push and pop them. It needs no GPU.
// usage: marker_storm [PAIRS [turns]]   prints the mean cost of a push and a pop
// With `turns` it does so once for each line on its standard input, so that several copies can take turns.
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

static void storm(int pairs) {
  static const char* const names[] = {"forward", "backward", "optimizer", "model.layers.11.self_attention"};
  double start = nanoseconds();
  for (int i = 0; i < pairs; i++) {
    nvtxRangePushA(names[i % 4]);
    nvtxRangePop();
  }
  printf("ns_per_pair %.1f\n", (nanoseconds() - start) / pairs);
  fflush(stdout);
}

int main(int argc, char** argv) {
  const int pairs = argc > 1 ? atoi(argv[1]) : 1000000;
  if (argc <= 2) storm(pairs);
  while (argc > 2 && getchar() == '\n') storm(pairs);
}
