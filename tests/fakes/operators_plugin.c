/* A plugin that prints each operator, collective and allocation. */
#include <gpu_prof_plugin.h>
#include <inttypes.h>
#include <stdio.h>

static const char* write_batch(void* state, const gpu_prof_run* run, const gpu_prof_batch* batch) {
  (void)state;
  for (size_t i = 0; batch->kind == GPU_PROF_OPERATOR && i < batch->count; i++) {
    const gpu_prof_operator* own = GPU_PROF_EVENT(batch, gpu_prof_operator, i);
    printf("%s %s %" PRId64 "\n", run->names[own->name].data, run->names[own->shapes].data,
           own->span.end - own->span.start);
  }
  for (size_t i = 0; batch->kind == GPU_PROF_COLLECTIVE && i < batch->count; i++) {
    const gpu_prof_collective* own = GPU_PROF_EVENT(batch, gpu_prof_collective, i);
    printf("%s %s %" PRId64 "\n", run->names[own->operation].data, run->names[own->communicator].data, own->sequence);
  }
  for (size_t i = 0; batch->kind == GPU_PROF_ALLOCATION && i < batch->count; i++) {
    const gpu_prof_allocation* own = GPU_PROF_EVENT(batch, gpu_prof_allocation, i);
    printf("%" PRId64 " of %" PRId64 " on %u\n", own->bytes, own->total, own->device);
  }
  return NULL;
}

const gpu_prof_plugin* gpu_prof_plugin_entry(void) {
  static const gpu_prof_plugin plugin = {.abi = GPU_PROF_PLUGIN_ABI, .size = sizeof plugin, .write = write_batch};
  return &plugin;
}
