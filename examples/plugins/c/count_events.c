/* A sink plugin that counts events, and the kernels that took longer than the option threshold_ns.
 *
 *   cc -shared -fPIC -I PATH/TO/crates/plugin/include -o libcount_events.so count_events.c
 *   gpu-prof export run.gpuprof --sink ./libcount_events.so --sink-option threshold_ns=50000
 */
#include <gpu_prof_plugin.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* const KINDS[] = {"kernels", "copies", "memsets",      "calls",
                                    "ranges",  "marks",  "measurements", "samples"};
enum { KIND_COUNT = sizeof KINDS / sizeof *KINDS };

typedef struct {
  int64_t threshold;
  uint64_t counts[KIND_COUNT], slow_kernels;
} counter;

static const char* create(void** state, const gpu_prof_option* options, size_t option_count) {
  counter made = {.threshold = 1000000};
  for (size_t i = 0; i < option_count; i++) {
    char* end;
    if (strcmp(options[i].key.data, "threshold_ns") != 0) return "its only option is threshold_ns";
    made.threshold = strtoll(options[i].value.data, &end, 10);
    if (end == options[i].value.data || *end) return "threshold_ns must be a whole number";
  }
  if (!(*state = malloc(sizeof made))) return "out of memory";
  memcpy(*state, &made, sizeof made);
  return NULL;
}

static const char* write_batch(void* state, const gpu_prof_run* run, const gpu_prof_batch* batch) {
  counter* own = state;
  (void)run;
  if (batch->kind < KIND_COUNT) own->counts[batch->kind] += batch->count;
  for (size_t i = 0; batch->kind == GPU_PROF_KERNEL && i < batch->count; i++) {
    gpu_prof_span span = GPU_PROF_EVENT(batch, gpu_prof_kernel, i)->work.span;
    own->slow_kernels += span.end - span.start > own->threshold;
  }
  return NULL;
}

static const char* finish(void* state, const gpu_prof_run* run, const gpu_prof_health* health) {
  const counter* own = state;
  if (run->simulated) puts("# SIMULATED");
  for (size_t i = 0; i < health->warning_count; i++) printf("# warning: %s\n", health->warnings[i].data);
  for (int kind = 0; kind < KIND_COUNT; kind++) printf("%s %" PRIu64 "\n", KINDS[kind], own->counts[kind]);
  printf("slow_kernels %" PRIu64 "\n", own->slow_kernels);
  return NULL;
}

const gpu_prof_plugin* gpu_prof_plugin_entry(void) {
  static const gpu_prof_plugin plugin = {
      .abi = GPU_PROF_PLUGIN_ABI,
      .size = sizeof plugin,
      .create = create,
      .write = write_batch,
      .finish = finish,
      .destroy = free,
  };
  return &plugin;
}
