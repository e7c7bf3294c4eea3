// Processes and rivals around a real CUDA context.
// usage: family fork|workers|rival|launch COUNT
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "spin.cuh"

void launch(int count) {
  for (int i = 0; i < count; i++) quick<<<1, 1>>>();
  cudaDeviceSynchronize();
}

// 20,000 kernels in the parent, which forks as it goes. Half of the children exit, and half get SIGTERM.
int fork_while_launching() {
  for (int child = 0; child < 20; child++) {
    launch(1000);
    pid_t pid = fork();
    if (pid == 0) {
      nvtxRangePushA("child");
      nvtxRangePop();
      if (child % 2) raise(SIGTERM);
      exit(0);
    }
    int status;
    waitpid(pid, &status, 0);
    if (status != (child % 2 ? SIGTERM : 0)) return 1;
  }
  return 0;
}

// 10, 20, 30 and 40 kernels in four workers that skip the exit handlers. The last goes on through exec, with 50 more.
int workers(const char* self) {
  for (int worker = 1; worker <= 4; worker++) {
    if (fork() != 0) continue;
    launch(10 * worker);
    if (worker == 4) execl(self, self, "launch", "50", nullptr);
    _exit(0);
  }
  int failed = 0;
  for (int status; wait(&status) > 0;) failed |= status;
  return failed != 0;
}

// After 100 kernels, takes CUPTI's buffers over without subscribing, as CUPTI's Python binding does.
int rival() {
  launch(100);
  usleep(300'000);
  using Lend = void (*)(uint8_t**, size_t*, size_t*);
  using TakeBack = void (*)(void*, uint32_t, uint8_t*, size_t, size_t);
  void* cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
  if (!cupti) return 1;
  ((int (*)(Lend, TakeBack))dlsym(cupti, "cuptiActivityRegisterCallbacks"))(
      [](uint8_t** buffer, size_t* size, size_t* most) { *buffer = (uint8_t*)calloc(*size = 1 << 20, 1), *most = 0; },
      [](void*, uint32_t, uint8_t* buffer, size_t, size_t) { free(buffer); });
  launch(100);
  usleep(300'000);
  return 0;
}

int main(int argc, char** argv) {
  const std::string how = argc > 1 ? argv[1] : "";
  if (how == "fork") return fork_while_launching();
  if (how == "workers") return workers(argv[0]);
  if (how == "rival") return rival();
  launch(argc > 2 ? atoi(argv[2]) : 1);
}
