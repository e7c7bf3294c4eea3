/* A sink plugin of ABI 1 that prints all that it is told. Neither it nor its header may change. */
#include <gpu_prof_plugin.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NUMBER(own, field) printf(" " #field "=%" PRId64, (int64_t)(own)->field)
#define NAME(own, field) printf(" " #field "=%s", run->names[(own)->field].data)
#define SHAPE(own, field) printf(" " #field "=%ux%ux%u", (own)->field[0], (own)->field[1], (own)->field[2])

static char option[64];

static const char* create(void** state, const gpu_prof_option* options, size_t count) {
  if (count != 1) return "it takes one option";
  snprintf(option, sizeof option, "%s=%.*s", options->key.data, (int)options->value.length, options->value.data);
  *state = option;
  return NULL;
}

static const char* begin(void* state, const gpu_prof_run* run) {
  printf("run %s pid=%u", (const char*)state, run->pids[run->process_count - 1]);
  NUMBER(run, process_count), NUMBER(run, wall_origin), NUMBER(run, simulated);
  puts("");
  return run->name_count > 1 && strstr(run->json.data, "\"processes\"") ? NULL : "the run is not described";
}

static void print_work(const gpu_prof_work* own) {
  NUMBER(own, correlation), NUMBER(own, device), NUMBER(own, context), NUMBER(own, stream);
  NUMBER(own, green_context), NUMBER(own, graph);
}

static void print_event(const gpu_prof_run* run, const gpu_prof_batch* batch, size_t i) {
  const gpu_prof_span* span = GPU_PROF_EVENT(batch, gpu_prof_span, i);
  printf("kind=%u process=%u %" PRId64 "..%" PRId64, batch->kind, batch->process, span->start, span->end);
  if (batch->kind == GPU_PROF_KERNEL) {
    const gpu_prof_kernel* own = GPU_PROF_EVENT(batch, gpu_prof_kernel, i);
    print_work(&own->work), NAME(own, name), SHAPE(own, grid), SHAPE(own, block), NUMBER(own, registers_per_thread);
    NUMBER(own, static_shared_bytes), NUMBER(own, dynamic_shared_bytes), NUMBER(own, local_bytes_per_thread);
    printf(" is_demangled=%d", strncmp(run->demangled[own->name].data, "_Z", 2) != 0);
  } else if (batch->kind == GPU_PROF_COPY) {
    const gpu_prof_copy* own = GPU_PROF_EVENT(batch, gpu_prof_copy, i);
    print_work(&own->work), NUMBER(own, bytes), NUMBER(own, direction), NUMBER(own, source_memory);
    NUMBER(own, destination_memory), NUMBER(own, source_device), NUMBER(own, destination_device);
  } else if (batch->kind == GPU_PROF_MEMSET) {
    const gpu_prof_memset* own = GPU_PROF_EVENT(batch, gpu_prof_memset, i);
    print_work(&own->work), NUMBER(own, bytes), NUMBER(own, value), NUMBER(own, memory);
  } else if (batch->kind == GPU_PROF_CALL) {
    const gpu_prof_call* own = GPU_PROF_EVENT(batch, gpu_prof_call, i);
    NUMBER(own, correlation), NUMBER(own, result), NUMBER(own, thread), NAME(own, name);
    NUMBER(own, layer), NUMBER(own, role);
  } else if (batch->kind == GPU_PROF_RANGE) {
    const gpu_prof_range* own = GPU_PROF_EVENT(batch, gpu_prof_range, i);
    NUMBER(own, thread), NUMBER(own, end_thread), NAME(own, domain), NAME(own, name);
    NUMBER(own, style), NUMBER(own, open);
  } else if (batch->kind == GPU_PROF_MARK) {
    const gpu_prof_mark* own = GPU_PROF_EVENT(batch, gpu_prof_mark, i);
    NUMBER(own, thread), NAME(own, domain), NAME(own, name);
  } else if (batch->kind == GPU_PROF_MEASUREMENT) {
    const gpu_prof_measurement* own = GPU_PROF_EVENT(batch, gpu_prof_measurement, i);
    print_work(&own->work), NAME(own, kernel), SHAPE(own, grid), SHAPE(own, block), NAME(own, counter);
    printf(" value=%g", own->value);
  } else {
    const gpu_prof_sample* own = GPU_PROF_EVENT(batch, gpu_prof_sample, i);
    NUMBER(own, device), NAME(own, counter);
    printf(" value=%g", own->value);
  }
  puts("");
}

static const char* write_batch(void* state, const gpu_prof_run* run, const gpu_prof_batch* batch) {
  (void)state;
  for (size_t i = 0; batch->kind <= GPU_PROF_SAMPLE && i < batch->count; i++) print_event(run, batch, i);
  return NULL;
}

static const char* finish(void* state, const gpu_prof_run* run, const gpu_prof_health* health) {
  (void)state, (void)run;
  printf("warnings=%zu\n", health->warning_count);
  if (health->warning_count && !health->warnings->length) return "a warning is empty";
  return strstr(health->json.data, "\"concerns\"") ? NULL : "the health is not described";
}

static void destroy(void* state) { printf("destroyed %s\n", (const char*)state); }

static uint32_t unwanted_kinds(void* state) {
  (void)state;
  return 0;
}

static uint32_t last_kinds(void* state) {
  (void)state;
  return 1u << GPU_PROF_CALL;
}

const gpu_prof_plugin* gpu_prof_plugin_entry(void) {
  static const gpu_prof_plugin plugin = {
      GPU_PROF_PLUGIN_ABI, sizeof plugin, create, begin, write_batch, finish, destroy, unwanted_kinds, last_kinds};
  return &plugin;
}
