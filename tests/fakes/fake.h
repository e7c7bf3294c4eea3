// What puppet.c can make happen on the fake GPU.
#pragma once

enum FakeEvent {
  DRIVER_READY,
  GET_VERSION,
  PROFILER_START,
  PROFILER_STOP,
  LAUNCH,
  LAUNCH_ENDLESS,
  LAUNCH_WITH_BAD_TIMES,
  PEER_COPY,
  SLOW_COPY,
  DRIVER_LAUNCH,
  GRAPH_LAUNCH,
};

struct FakeKernel {
  const char* name;
  unsigned blocks, threads;
};

// That of this thread's DRIVER_LAUNCH.
const struct FakeKernel* fake_kernel(void);
// In counters.cpp, where that is linked. Returns whether the kernel was measured.
__attribute__((weak)) int fake_measure(const struct FakeKernel* kernel);

extern void (*fake_listener)(enum FakeEvent);
void fake_happen(enum FakeEvent event);
