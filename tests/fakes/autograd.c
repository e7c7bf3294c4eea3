// Stands in for libtorch_cpu.so: a backward pass on a thread of its own, and the functions that the agent asks.
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

int cuLaunchKernel(const char*, unsigned, unsigned, unsigned, unsigned);

static __thread int pass = -1;
static __thread bool is_muted;

int graph_task(void) __asm__("_ZN5torch8autograd25get_current_graph_task_idEv");
void enable_callbacks(bool on) __asm__("_ZN2at20enableRecordFunctionEb");
bool has_global_callbacks(void) __asm__("_ZN2at18hasGlobalCallbacksEv");

int graph_task(void) { return pass; }
void enable_callbacks(bool on) { is_muted = !on; }
bool has_global_callbacks(void) { return false; }
int is_observed(void) { return !is_muted; }
void push_range(const char* name) { nvtxRangePushA(name); }
void pop_range(void) { nvtxRangePop(); }

struct Graph {
  const int* sequences;
  int count, is_named;
};

static void* evaluate(void* argument) {
  static int passes;
  const struct Graph* graph = argument;
  pass = passes++;
  for (int at = 0; at < graph->count; at++) {
    char node[64];
    snprintf(node, sizeof node, "MmBackward0, seq = %d, op_id = 2", graph->sequences[at]);
    if (graph->is_named) nvtxRangePushA("autograd::engine::evaluate_function: MmBackward0, op_id = 1");
    if (graph->is_named) nvtxRangePushA(node);
    cuLaunchKernel("gemm_backward", 1, 1, 1, 32);
    if (graph->is_named) nvtxRangePop(), nvtxRangePop();
  }
  return NULL;
}

void run_backward(const int* sequences, int count, int is_named) {
  struct Graph graph = {sequences, count, is_named};
  pthread_t thread;
  pthread_create(&thread, NULL, evaluate, &graph);
  pthread_join(thread, NULL);
}
