// Stands in for libcupti.so, with NVIDIA's own record layouts, and misbehaves as FAKE_CUPTI_* variables tell it to.
// Like the real one, it flags unfinished records and holds back a buffer that has one.
// -DBEFORE_12_6 leaves out the choice of single calls, and -DCRIPPLED a function that every release has.
#define _GNU_SOURCE
#include <cupti.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fake.h"
#include "graphs.h"
#include "pc_sampling.h"

#define UNFINISHED 0x80000000u

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_TimestampCallbackFunc now;
static CUpti_CallbackFunc subscriber;
static char kinds[128], calls[2][2048], callbacks[2][2048], resources[64], times_on_host, ignores_calls[2];
static _Atomic int copying;
static uint8_t* buffer;
static size_t capacity, used;
static uint32_t correlation;
static _Atomic uint32_t last_of_driver = 1000000000;
static int has_unfinished, has_buffers_per_thread = 1;

static long setting(const char* name) { return getenv(name) ? atol(getenv(name)) : 0; }

static size_t size_of(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return sizeof(CUpti_ActivityKernel10);
  if (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) return sizeof(CUpti_ActivityGraphTrace2);
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2) return sizeof(CUpti_ActivityMemcpyPtoP4);
  if (kind == CUPTI_ACTIVITY_KIND_DEVICE) return sizeof(CUpti_ActivityDevice5);
  return kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER ? sizeof(CUpti_ActivityAPI) : 0;
}

static void hand_back(void) {
  for (size_t at = 0; has_unfinished && at < used;) at += size_of(*(uint32_t*)(buffer + at) &= ~UNFINISHED);
  if (buffer) complete(NULL, 0, buffer, capacity, used);
  buffer = NULL, has_unfinished = 0, used = capacity = 0;
}

static void emit(const void* record) {
  size_t size = size_of(*(const uint32_t*)record & ~UNFINISHED), most;
  if (used + size > capacity) hand_back(), request(&buffer, &capacity, &most);
  if (!buffer) return;
  used += size;
  memcpy(buffer + used - size, record, size);
  has_unfinished |= *(const uint32_t*)record >= UNFINISHED;
}

static void emit_call(CUpti_ActivityKind kind, uint32_t id, uint32_t result) {
  static __thread uint32_t thread;
  const int layer = kind == CUPTI_ACTIVITY_KIND_DRIVER;
  if (!kinds[kind] && (!calls[layer][id] || ignores_calls[layer])) return;
  if (!thread) thread = gettid();
  uint64_t time = now();
  CUpti_ActivityAPI call = {.kind = kind, .cbid = id, .start = time, .end = time + 500, .threadId = thread};
  call.correlationId = correlation, call.returnValue = result;
  emit(&call);
}

static void launch(const char* name, uint64_t start, uint64_t end, uint32_t flag, uint32_t stream) {
  static int loses_kernels = -1;
  if (loses_kernels < 0) loses_kernels = setting("FAKE_CUPTI_NO_KERNELS");
  correlation++;
  CUpti_ActivityKernel10 kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL | flag, .start = start, .end = end};
  kernel.name = name, kernel.contextId = 1, kernel.streamId = stream, kernel.correlationId = correlation;
  if (kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] && !loses_kernels) emit(&kernel);
  emit_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, 0);
}

uint64_t fake_now(void) { return now(); }

int emit_if_enabled(const void* record) {
  const int is_enabled = kinds[*(const uint32_t*)record];
  if (is_enabled) emit(record);
  return is_enabled;
}

void tell_of_graph(CUpti_CallbackId id, void* node, void* original) {
  CUpti_ResourceData data = {.resourceDescriptor = &(CUpti_GraphData){.node = node, .originalNode = original}};
  if (resources[id]) subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void calling(CUpti_CallbackId id, void (*body)(uint32_t)) {
  CUpti_CallbackData data = {.correlationId = ++last_of_driver, .context = (CUcontext)1};
  data.functionParams = &(cuGraphLaunch_params){.hGraph = (CUgraphExec)1};
  const int is_heard = callbacks[1][id];
  if (is_heard) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  pthread_mutex_lock(&lock);
  correlation = data.correlationId;
  if (body) emit_call(CUPTI_ACTIVITY_KIND_DRIVER, id, 0), body(data.correlationId);
  pthread_mutex_unlock(&lock);
  data.callbackSite = CUPTI_API_EXIT;
  if (is_heard) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

enum Outcome { RUNS, FAULTS, IS_CAPTURED, FAILS };

// As cudaLaunchKernel, or with `overlaps` as a programmatic dependent launch. `flag` leaves the kernel without times.
static void launch_through_runtime(const char* name, uint32_t flag, uint32_t stream, int overlaps,
                                   enum Outcome outcome) {
  const uint32_t id = overlaps ? CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx : CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
  CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  attribute.value.programmaticStreamSerializationAllowed = 1;
  cuLaunchKernelEx_params params = {.config = &(CUlaunchConfig){.attrs = &attribute, .numAttrs = 1}};
  CUpti_CallbackData data = {.symbolName = name, .correlationId = correlation + 1, .context = (CUcontext)1};
  data.functionParams = overlaps ? &params : NULL;
  data.functionReturnValue =
      &(CUresult){outcome == FAILS || outcome == FAULTS ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS};
  const int is_heard = callbacks[1][id];
  if (is_heard) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  if (outcome == IS_CAPTURED) tell_of_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data, NULL);
  pthread_mutex_lock(&lock);
  const uint64_t time = flag ? 0 : now();
  outcome <= FAULTS ? launch(name, time, flag ? 0 : time + 1000, flag, stream) : (void)correlation++;
  pthread_mutex_unlock(&lock);
  data.callbackSite = CUPTI_API_EXIT;
  if (is_heard) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

static void wait_for(size_t stream, CUresult result) {
  const uint32_t id = CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize;
  CUpti_CallbackData data = {.correlationId = ++correlation, .context = (CUcontext)1, .functionReturnValue = &result};
  data.functionParams = &(cuStreamSynchronize_params){(CUstream)stream};
  for (; callbacks[1][id] && data.callbackSite <= CUPTI_API_EXIT; data.callbackSite++)
    subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  pthread_mutex_lock(&lock);
  emit_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020, result);
  pthread_mutex_unlock(&lock);
}

// Like the real one, it loses the times of the kernels that had finished, unless they were written to the host.
static void fault(enum FakeEvent event) {
  for (int left = 3; left > 0; left--) launch_through_runtime("_Z6beforev", times_on_host ? 0 : UNFINISHED, 7, 0, RUNS);
  if (event == FAULT_AFTER_WAIT) wait_for(7, CUDA_SUCCESS);
  if (event == FAULT_AFTER_OTHER_WAIT) wait_for(13, CUDA_SUCCESS);
  launch_through_runtime("_Z7culpritv", UNFINISHED, 7, 0, getenv("CUDA_LAUNCH_BLOCKING") ? FAULTS : RUNS);
  if (!getenv("CUDA_LAUNCH_BLOCKING")) {
    launch_through_runtime("_Z4nextv", UNFINISHED, 7, event == FAULT_WITH_OVERLAP, RUNS);
    launch_through_runtime("_Z4lastv", UNFINISHED, 7, 0, RUNS);
  }
  wait_for(7, CUDA_ERROR_ASSERT);
}

static void call_back(uint32_t id) {
  for (int site = CUPTI_API_ENTER; subscriber && site <= CUPTI_API_EXIT; site++)
    subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &(CUpti_CallbackData){.callbackSite = site});
}

static void tell_of_module(CUpti_CallbackId id, void* module) {
  if (resources[id])
    subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){.resourceDescriptor = module});
}

// Like the real one, it gives a measured kernel no times, and no flush gets through while it is measured.
static void launch_through_driver(void) {
  static _Atomic int has_context;
  if (subscriber && !has_context++) {
    subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
               &(CUpti_ResourceData){.context = (CUcontext)1});
    if (load_modules) load_modules(tell_of_module);
  }
  const struct FakeKernel* own = fake_kernel();
  cuLaunchKernel_params params = {.gridDimX = own->blocks, .gridDimY = 1, .gridDimZ = 1};
  params.blockDimX = own->threads, params.blockDimY = params.blockDimZ = 1;
  CUpti_CallbackData data = {.functionParams = &params, .symbolName = own->name, .context = (CUcontext)1};
  data.correlationId = ++last_of_driver;
  if (subscriber) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &data);
  const int is_captured = capture_launch(own->name);
  if (sample_kernel && !is_captured) sample_kernel(own->name);
  pthread_mutex_lock(&lock);
  int measured = !is_captured && fake_measure && fake_measure(own);
  correlation = data.correlationId - 1;
  const uint64_t time = measured || !now ? 0 : now();
  if (is_captured) correlation++;
  if (now && request && !is_captured) launch(own->name, time, measured ? 0 : time + 1000, 0, 7);
  pthread_mutex_unlock(&lock);
  // Its record has given it an end already, and a range around it must not end before that.
  for (const uint64_t end = now ? now() + 500 : 0; now && now() < end;) continue;
  data.callbackSite = CUPTI_API_EXIT;
  if (subscriber) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &data);
}

// A runtime call of 3 ms. Like the real one, the fake does not survive being switched off in the middle of it.
static void copy_slowly(void) {
  const uint32_t id = CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020;
  CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER};
  if (callbacks[0][id]) subscriber(NULL, CUPTI_CB_DOMAIN_RUNTIME_API, id, &data);
  const int was_traced = calls[0][id];
  copying++;
  usleep(3000);
  copying--;
  if (was_traced && !calls[0][id] && !callbacks[0][id]) abort();
  data.callbackSite = CUPTI_API_EXIT;
  if (callbacks[0][id]) subscriber(NULL, CUPTI_CB_DOMAIN_RUNTIME_API, id, &data);
}

// Each byte of a device's UUID is 0xa0 plus its id.
static void describe_devices(void) {
  for (long id = 0; id < setting("FAKE_CUPTI_DEVICES"); id++) {
    CUpti_ActivityDevice5 device = {.kind = CUPTI_ACTIVITY_KIND_DEVICE, .id = id, .name = "Fake GPU"};
    device.isCudaVisible = 1, device.computeCapabilityMajor = 9;
    memset(&device.uuid, 0xa0 + id, sizeof device.uuid);
    emit(&device);
  }
}

// A wait for the GPU that lasts until the standard input has a byte, or ends.
static void wait_for_input(void) {
  const uint32_t id = CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize;
  CUpti_CallbackData data = {.correlationId = ++last_of_driver, .context = (CUcontext)1};
  if (callbacks[1][id]) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  if (read(STDIN_FILENO, &(char){0}, 1) < 0) abort();
  data.callbackSite = CUPTI_API_EXIT;
  if (callbacks[1][id]) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

static void listen(enum FakeEvent event) {
  if (event == SLOW_COPY) copy_slowly();
  if (event == WAIT_FOR_INPUT) wait_for_input();
  if (event == DRIVER_LAUNCH) launch_through_driver();
  if (event == PROFILER_START) call_back(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
  if (event == PROFILER_STOP) call_back(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
  if (event == DRIVER_READY && subscriber)
    subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
  if (!now || !request) return;
  if (event == LAUNCH) launch_through_runtime("_Z5quickv", 0, 7, 0, RUNS);
  if (event == LAUNCH_ENDLESS) launch_through_runtime("_Z7endlessv", UNFINISHED, 13, 0, RUNS);
  if (event == LAUNCH_BEHIND_ENDLESS) launch_through_runtime("_Z6queuedv", UNFINISHED, 13, 0, RUNS);
  if (event == LAUNCH_CAPTURED) launch_through_runtime("_Z8capturedv", 0, 7, 0, IS_CAPTURED);
  if (event == LAUNCH_FAILING) launch_through_runtime("_Z7failingv", 0, 7, 0, FAILS);
  if (event >= FAULT && event <= FAULT_AFTER_OTHER_WAIT) fault(event);
  pthread_mutex_lock(&lock);
  uint64_t time = now();
  if (event == DRIVER_READY) describe_devices();
  if (event == GET_VERSION) emit_call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion, 0);
  if (event == LAUNCH_WITH_BAD_TIMES) {
    const uint64_t spans[][2] = {{0, 0}, {time, time - 1}, {1ull << 63, 1ull << 63}, {time, ~0ull}};
    for (int i = 0; i < 4; i++) launch("_Z5quickv", spans[i][0], spans[i][1], 0, 7);
  }
  if (event == PEER_COPY && kinds[CUPTI_ACTIVITY_KIND_MEMCPY2]) {
    CUpti_ActivityMemcpyPtoP4 copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2, .start = time, .end = time + 2000};
    copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, copy.srcKind = copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    copy.bytes = 4096, copy.deviceId = copy.srcDeviceId = 2, copy.dstDeviceId = 5, copy.correlationId = ++correlation;
    emit(&copy);
  }
  pthread_mutex_unlock(&lock);
}

static void tell_of_memory(int is_free, void* arguments, int result) {
  const uint32_t id = is_free ? CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2 : CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2;
  CUpti_CallbackData data = {.functionParams = arguments, .functionReturnValue = &result, .context = (CUcontext)1};
  for (; callbacks[1][id] && data.callbackSite <= CUPTI_API_EXIT; data.callbackSite++)
    subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

// Another thread may have been in a flush.
static void forked(void) {
  lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  buffer = NULL, used = capacity = 0;
}

__attribute__((constructor)) static void attach(void) {
  fake_listener = listen, fake_memory_listener = tell_of_memory, pthread_atfork(NULL, NULL, forked);
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = setting("FAKE_CUPTI_VERSION") ?: CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  *text = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_OTHER";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
#define NAME(layer, call) \
  if (domain == CUPTI_CB_DOMAIN_##layer##_API && id == CUPTI_##layer##_TRACE_CBID_##call) return *name = #call, 0;
  NAME(RUNTIME, cudaLaunchKernel_v7000)
  NAME(RUNTIME, cudaMemcpy_v3020)
  NAME(RUNTIME, cudaGetDevice_v3020)
  NAME(RUNTIME, cudaStreamSynchronize_v3020)
  NAME(DRIVER, cuDriverGetVersion)
  NAME(DRIVER, cuGraphLaunch)
  NAME(DRIVER, cuLaunchKernel)
  NAME(DRIVER, cuLaunchKernelEx)
  NAME(DRIVER, cuMemAlloc_v2)
  NAME(DRIVER, cuMemFree_v2)
  NAME(DRIVER, cuStreamBeginCapture_v2)
  NAME(DRIVER, cuStreamEndCapture)
  NAME(DRIVER, cuStreamSynchronize)
  NAME(RUNTIME, cudaProfilerStart_v4000)
  NAME(DRIVER, cuProfilerStart)
  NAME(DRIVER, cuProfilerStop)
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*) {
  if (subscriber) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  subscriber = callback;
  return setting("FAKE_CUPTI_INIT_ERROR");
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) { return subscriber = NULL, 0; }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc buffer_requested,
                                           CUpti_BuffersCallbackCompleteFunc buffer_completed) {
  pthread_mutex_lock(&lock);
  request = buffer_requested, complete = buffer_completed;
  return pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  // The real one does so only if another thread is adding a record just then.
  if (has_buffers_per_thread && setting("FAKE_CUPTI_FLUSH_RACES")) abort();
  pthread_mutex_lock(&lock);
  if (flag || (!has_unfinished && !setting("FAKE_CUPTI_KEEPS_BUFFER"))) hand_back();
  return pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* start, size_t size, CUpti_Activity** record) {
  *record = (CUpti_Activity*)(*record ? (uint8_t*)*record + size_of((*record)->kind) : start);
  if ((uint8_t*)*record >= start + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return size_of((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  static int asked;
  *dropped = asked++ ? 0 : setting("FAKE_CUPTI_DROPS");
  return setting("FAKE_CUPTI_DROP_QUERY_ERROR");
}

// Like the real one, it does not switch the tracing of kernels during PC sampling.
static int is_fixed(CUpti_ActivityKind kind) {
  return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && is_sampling && is_sampling();
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (is_fixed(kind)) return CUPTI_ERROR_NOT_COMPATIBLE;
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY && copying) abort();
  // Like the real one, it never traces that layer's single calls again.
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER)
    ignores_calls[kind == CUPTI_ACTIVITY_KIND_DRIVER] = 1;
  return kinds[kind] = 0;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API)
    callbacks[domain == CUPTI_CB_DOMAIN_DRIVER_API][id] = on;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && getenv("FAKE_CUPTI_ALLOWS_NO_RUNTIME_CALLBACK")) abort();
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) resources[id] = on;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t*, void* value) {
  if (attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER) has_buffers_per_thread = *(char*)value;
  if (attribute != CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED) return CUPTI_SUCCESS;
  if (getenv("FAKE_CUPTI_CANNOT_PIN")) return CUPTI_ERROR_NOT_SUPPORTED;
  return times_on_host = *(char*)value, CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void) { return memset(kinds, 0, sizeof kinds), CUPTI_SUCCESS; }
CUptiResult cuptiGetTimestamp(uint64_t* time) { return *time = now(), CUPTI_SUCCESS; }
CUptiResult cuptiGetDeviceId(CUcontext, uint32_t* id) { return *id = 0, 0; }
CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) { return *id = (size_t)context, 0; }
CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream stream, uint8_t, uint32_t* id) { return *id = (size_t)stream, 0; }
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) { return now = clock, 0; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return is_fixed(kind) ? CUPTI_ERROR_NOT_COMPATIBLE : (kinds[kind] = 1, 0);
}
CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  pthread_mutex_lock(&lock);
  kinds[kind] = 1;
  if (kind == CUPTI_ACTIVITY_KIND_DEVICE) describe_devices();
  return pthread_mutex_unlock(&lock);
}
#ifndef CRIPPLED
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType) { return 0; }
#endif
#ifndef BEFORE_12_6
// The real one ignores this too, unless some call of that layer was chosen before the driver started.
static CUptiResult choose_call(int layer, CUpti_CallbackId id, uint8_t on) {
  static int is_in_time[2];
  is_in_time[layer] |= !fake_has_started;
  return calls[layer][id] = on && is_in_time[layer], 0;
}
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t on) { return choose_call(0, id, on); }
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t on) { return choose_call(1, id, on); }
#endif
