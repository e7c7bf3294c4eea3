// What puppet.c can make happen on the fake GPU.
#pragma once

enum FakeEvent {
  DRIVER_READY,
  GET_VERSION,
  PROFILER_START,
  PROFILER_STOP,
  LAUNCH,
  LAUNCH_ENDLESS,
  LAUNCH_BEHIND_ENDLESS,
  LAUNCH_CAPTURED,
  LAUNCH_FAILING,
  LAUNCH_WITH_BAD_TIMES,
  FAULT,
  FAULT_WITH_OVERLAP,
  FAULT_AFTER_WAIT,
  FAULT_AFTER_OTHER_WAIT,
  PEER_COPY,
  SLOW_COPY,
  DRIVER_LAUNCH,
  WAIT_FOR_INPUT,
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
extern int fake_has_started;
// Does what the verb says to the graph in that slot. graphs.c has the verbs.
void fake_graph(const char* verb, int slot, int source);
extern void (*fake_graph_listener)(const char* verb, int slot, int source);
// For cuMemAlloc_v2 and cuMemFree_v2.
extern void (*fake_memory_listener)(int is_free, void* arguments, int result);
// Prints what the driver does for a device-side assert in that function.
void fake_assert(const char* function);
