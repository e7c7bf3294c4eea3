/* A sink plugin that misbehaves as it is told: when it is built, or by its option `do` when it is given events. */
#include <gpu_prof_plugin.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef ABI
#define ABI GPU_PROF_PLUGIN_ABI
#endif

static char action[16], options_seen[256];

static const char* create(void** state, const gpu_prof_option* options, size_t count) {
  (void)state;
  for (size_t i = 0; i < count; i++) {
    size_t used = strlen(options_seen);
    snprintf(options_seen + used, sizeof options_seen - used, "%s=%s\n", options[i].key.data, options[i].value.data);
    if (strcmp(options[i].key.data, "do") == 0) snprintf(action, sizeof action, "%s", options[i].value.data);
  }
  return NULL;
}

static void crash(void) { raise(SIGILL); }

static const char* write_batch(void* state, const gpu_prof_run* run, const gpu_prof_batch* batch) {
  (void)state;
#ifdef LIST_KERNELS
  for (size_t i = 0; i < batch->count; i++) {
    const gpu_prof_kernel* kernel = GPU_PROF_EVENT(batch, gpu_prof_kernel, i);
    printf("%" PRId64 "|%s\x1e", kernel->work.span.end - kernel->work.span.start, run->demangled[kernel->name].data);
  }
#else
  (void)run, (void)batch;
#endif
  fputs(options_seen, stdout);
  fflush(stdout);
  if (strcmp(action, "crash") == 0) crash();
  if (strcmp(action, "crash-late") == 0) atexit(crash);
  if (strcmp(action, "exit") == 0) exit(0);
  return strcmp(action, "fail") == 0 ? "the server said no" : NULL;
}

static uint32_t all_but_kernels(void* state) {
  (void)state;
  return ~(1u << GPU_PROF_KERNEL);
}

const gpu_prof_plugin* gpu_prof_plugin_entry(void) {
  static const gpu_prof_plugin plugin = {
      .abi = ABI, .size = sizeof plugin, .create = create, .write = write_batch, .unwanted_kinds = all_but_kernels};
  return &plugin;
}
