// Stands in for rocprofiler-sdk, its ROCTx, and a HIP that reports to it. Preload it before the real HIP, to which each
// call goes on. Its records are made up, with the null driver's durations.
//
// FAKE_SDK_DROPS reports 7 dropped records, and FAKE_SDK_LOSES_VALUES leaves the last value of each dispatch out.
// FAKE_SDK_THREAD_TRACE names the file that every thread trace is a copy of.
#include "sdk.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace {

enum Kind : u32 { HSA = 1, HIP = 5, MARKER = 7, CONTROL, NAME, COPY = 10, KERNEL = 11 };
enum CallbackKind : u32 { CODE_OBJECT = 10, ENQUEUE = 12, STREAM = 20 };
enum Phase : u32 { ENTER = 1, EXIT };
enum Status : u32 { OK, ERROR, EXCEEDS_HW_LIMIT = VERSION < 500 ? 37 : 38 };
enum Handle : u64 { CPU = 7000, GPU, QUEUE = 3, KERNEL_ID = 11 };

// An operation's number is its place here.
const std::map<u32, std::vector<std::string>> OPERATIONS = {
    {HSA, {"hsa_signal_store_screlease"}},
    {HIP,
     {"hipMalloc", "hipMemcpy", "hipModuleGetFunction", "hipModuleLaunchKernel", "hipDeviceSynchronize",
      "hipStreamCreate", "hipFree"}}};

// Each instance of a counter counts `each` for every block of the kernel.
struct Counter {
  const char *name, *block;
  int slots, instances;
  double each;
};
const std::vector<Counter> COUNTERS = {
    {"SQ_WAVES", "SQ", 1, 4, 0.25},    {"GRBM_COUNT", "GRBM", 1, 1, 1000}, {"GRBM_GUI_ACTIVE", "GRBM", 1, 1, 900},
    {"GRBM_CP_BUSY", "GRBM", 1, 1, 5}, {"TCC_HIT", "TCC", 1, 32, 3},       {"TCC_MISS", "TCC", 1, 32, 1},
    {"FETCH_SIZE", "TCC", 2, 1, 2},    {"WRITE_SIZE", "TCC", 2, 1, 1},     {"OccupancyPercent", "SQ", 1, 1, 5}};
const std::map<std::string, int> SLOTS = {{"SQ", 8}, {"GRBM", 2}, {"TCC", 4}};

struct Service {
  u64 context;
  u32 kind;
  std::set<u32> operations;
  // Null for a buffer's.
  void (*callback)(CallbackRecord, u64*, void*);
};

struct State {
  std::recursive_mutex lock;
  bool is_configurable = false;
  std::vector<bool> runs = {false};
  std::vector<Service> services;
  std::vector<std::pair<Header, std::string>> buffer;
  std::vector<std::vector<u64>> configurations;
  std::map<void*, u64> streams = {{nullptr, 0}};
  u64 last_call = 0, last_dispatch = 0, gpu_is_free = 0, counting_context = 0;
  Tool* tool = nullptr;
  void (*take)(u64, u64, Header**, size_t, void*, u64) = nullptr;
  void (*on_hsa)(u32, u64, u64, void**, u64, void*) = nullptr;
  int (*external)(u64, u64, u32, u32, u64, u64*, void*) = nullptr;
  void (*count)(CountingData, u64*, u64*, void*) = nullptr;
  u32 (*wants_trace)(u64, u64, WorkId, u64, u64, void*, u64*) = nullptr;
  void (*take_trace)(u64, int64_t, const void*, size_t, u64) = nullptr;
  u64 decoders_code_object = 0;
};
State& state = *new State;
#define LOCKED std::lock_guard<std::recursive_mutex> locked(state.lock)

// A day ahead, as after a long sleep.
u64 now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec + 86400) * 1000000000ull + time.tv_nsec;
}

std::vector<Service> services(u32 kind, u32 operation, bool callbacks) {
  LOCKED;
  std::vector<Service> found;
  std::copy_if(state.services.begin(), state.services.end(), std::back_inserter(found), [&](const Service& own) {
    return state.runs[own.context] && own.kind == kind && !!own.callback == callbacks &&
           (own.operations.empty() || own.operations.count(operation));
  });
  return found;
}

void tell(u32 kind, u32 operation, u32 phase, const void* data, WorkId id = {}) {
  for (const Service& own : services(kind, operation, true))
    own.callback({own.context, (u64)gettid(), {id.internal, id.external}, kind, operation, phase, data}, nullptr,
                 nullptr);
}

template <class Record>
void add(u32 category, u32 kind, const Record& record) {
  LOCKED;
  state.buffer.push_back({{category, kind, nullptr}, std::string((const char*)&record, sizeof record)});
}

// As rocprofiler-register and the SDK do between them, faults included.
void start() {
  const char *enabled = getenv("ROCPROFILER_REGISTER_ENABLED"), *tools = getenv("ROCP_TOOL_LIBRARIES");
  if ((enabled && *enabled == '0') || !(tools || dlsym(RTLD_DEFAULT, "rocprofiler_configure"))) return;
  const char* sdk = getenv("ROCPROFILER_REGISTER_LIBRARY");
  if (!sdk || !dlopen(sdk, RTLD_NOW) || !tools || !strchr(tools, ':')) abort();
  void* tool = dlopen(std::string(tools, strchr(tools, ':')).c_str(), RTLD_NOW);
  auto configure = (Tool * (*)(u32, const char*, u32, void*)) dlsym(tool, "rocprofiler_configure");
  u64 client[VERSION < 10000 ? 2 : 3] = {};
  if (!(state.tool = configure(VERSION, "stand-in", 0, client))) return;
  pthread_atfork([] { state.lock.lock(); }, [] { state.lock.unlock(); },
                 [] { new (&state.lock) std::recursive_mutex; });
  state.is_configurable = true;
  state.tool->initialize(nullptr, nullptr);
  state.is_configurable = false;
  atexit([] { state.runs.assign(state.runs.size(), false), state.tool->finalize(nullptr); });
}

void start_once() {
  static std::once_flag once;
  std::call_once(once, start);
}

// Work has the id of the innermost call that is traced.
u64 innermost_call;

template <class Call>
int traced(u32 kind, const char* name, Call call, u64 first = 0, u64 second = 0) {
  start_once();
  const auto& names = OPERATIONS.at(kind);
  const u32 operation = std::find(names.begin(), names.end(), name) - names.begin();
  const bool is_recorded = !services(kind, operation, false).empty();
  const u64 outer = innermost_call, id = ++state.last_call, began = now();
  HipData data = {sizeof data, {first, second}, {}};
  if (is_recorded) innermost_call = id;
  tell(kind, operation, ENTER, &data, {id, 0});
  if (auto on_hsa = std::exchange(state.on_hsa, nullptr)) on_hsa(1, 0, 0, nullptr, 1, nullptr);
  data.result[0] = call();
  tell(kind, operation, EXIT, &data, {id, 0});
  if (is_recorded) add(1, kind, CallRecord{sizeof(CallRecord), kind, operation, {id, 0}, began, now(), (u64)gettid()});
  innermost_call = outer;
  return data.result[0];
}

WorkId work_id(u32 kind) {
  WorkId id = {innermost_call ? innermost_call : ++state.last_call, 0};
  if (state.external) state.external(gettid(), 0, kind, 0, id.internal, &id.external, nullptr);
  return id;
}

void add_values(const Counted& counted) {
  u64 configuration = 0, user_data;
  if (state.count && state.runs[state.counting_context])
    state.count({sizeof(CountingData), counted}, &configuration, &user_data, nullptr);
  if (!configuration) return;
  std::vector<CounterValue> values;
  const double blocks = counted.dispatch.grid[0] / counted.dispatch.workgroup[0];
  for (u64 id : state.configurations[configuration - 1])
    for (int at = 0; at < COUNTERS[id].instances; at++)
      values.push_back({id << 48 | at, COUNTERS[id].each * blocks, counted.dispatch.id, 0});
  add(3, 1, CounterHeader{sizeof(CounterHeader), values.size(), counted});
  if (getenv("FAKE_SDK_LOSES_VALUES")) values.pop_back();
  for (const CounterValue& value : values) add(3, 2, value);
}

void trace_threads(const Counted& counted) {
  u64 user_data = 0;
  if (!state.wants_trace ||
      state.wants_trace(GPU, QUEUE, counted.id, KERNEL_ID, counted.dispatch.id, nullptr, &user_data) != 3)
    return;
  std::ifstream file(getenv("FAKE_SDK_THREAD_TRACE"), std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  state.take_trace(GPU, 1, bytes.data(), bytes.size(), user_data);
}

int dispatch(u32 items, u32 layers, u32 threads, u32 shared) {
  if (services(KERNEL, 2, false).empty()) return 0;
  Counted counted = {};
  counted.id = work_id(KERNEL);
  counted.dispatch = {72, GPU,          QUEUE,           KERNEL_ID,          ++state.last_dispatch,
                      0,  256 + shared, {threads, 1, 1}, {items, 1, layers}, {}};
  const KernelData data = {sizeof data, 0, 0, counted.dispatch};
  tell(ENQUEUE, 1, ENTER, &data, counted.id);
  if (layers == 2) return 0;
  add_values(counted);
  trace_threads(counted);
  const u64 began = std::max(now(), state.gpu_is_free);
  state.gpu_is_free = began + items * 1000;
  add(1, KERNEL,
      KernelRecord{sizeof(KernelRecord), KERNEL, 2, counted.id, (u64)gettid(), began, state.gpu_is_free,
                   counted.dispatch});
  return 0;
}

u64 marker(u32 kind, u32 operation, const void* first, const void* second = nullptr, u64 result = 0) {
  start_once();
  Words data = {sizeof data, {(u64)first, (u64)second, 0}};
  tell(kind, operation, ENTER, &data);
  data.words[2] = result;
  tell(kind, operation, EXIT, &data);
  return result;
}

Status subscribe(const Service& service) {
  if (!state.is_configurable || (VERSION < 10000 && service.kind == STREAM)) return ERROR;
  return state.services.push_back(service), OK;
}

}  // namespace

#define REAL(function) ((decltype(&function))dlsym(RTLD_NEXT, #function))
#define SDK(name) Status rocprofiler_##name

extern "C" {

int hipMalloc(void** memory, size_t bytes) {
  return traced(HIP, __func__, [&] { return REAL(hipMalloc)(memory, bytes); }, (u64)memory, bytes);
}

int hipFree(void* memory) {
  return traced(HIP, __func__, [&] { return REAL(hipFree)(memory); }, (u64)memory);
}

int hipDeviceSynchronize() { return traced(HIP, __func__, REAL(hipDeviceSynchronize)); }

int hipStreamCreate(void** stream) {
  const int status = traced(HIP, __func__, [&] { return REAL(hipStreamCreate)(stream); });
  const Words data = {24, {state.streams.emplace(*stream, state.streams.size()).first->second, (u64)*stream}};
  return tell(STREAM, 1, 0, &data), status;
}

int hipModuleGetFunction(void** function, void* module, const char* name) {
  const std::string descriptor = std::string(name) + ".kd";
  const SymbolData data = {sizeof data, KERNEL_ID, 1, descriptor.c_str(), 0, 8, 8, 256, 0, 16, 4, 4};
  const CodeObjectData code = {sizeof code, 5, GPU, 0, "memory://1", 0x10000, 0x2000, 0, 2, "simulated code", 14};
  tell(CODE_OBJECT, 1, ENTER, &code);
  tell(CODE_OBJECT, 2, ENTER, &data);
  return traced(HIP, __func__, [&] { return REAL(hipModuleGetFunction)(function, module, name); });
}

int hipMemcpy(void* to, const void* from, size_t bytes, int direction) {
  return traced(HIP, __func__, [&] {
    const u64 began = now(), to_device = direction == 1;
    const int status = REAL(hipMemcpy)(to, from, bytes, direction);
    if (!services(COPY, 0, false).empty())
      add(1, COPY,
          CopyRecord{sizeof(CopyRecord), COPY, direction + 1u, work_id(COPY), (u64)gettid(), began, now(),
                     CPU + to_device, GPU - to_device, bytes});
    return status;
  });
}

int hipModuleLaunchKernel(void* function, u32 x, u32 y, u32 z, u32 threads, u32 high, u32 deep, u32 shared,
                          void* stream, void** arguments, void** extra) {
  const Words data = {24, {state.streams.at(stream), (u64)stream}};
  tell(STREAM, 3, ENTER, &data);
  const int status = traced(HIP, __func__, [&] {
    const int refusal =
        REAL(hipModuleLaunchKernel)(function, x, y, z, threads, high, deep, shared, stream, arguments, extra);
    return refusal
               ? refusal
               : traced(HSA, "hsa_signal_store_screlease", [&] { return dispatch(x * threads, z, threads, shared); });
  });
  return tell(STREAM, 3, EXIT, &data), status;
}

void roctxMarkA(const char* text) { marker(MARKER, 0, text); }
int roctxRangePushA(const char* text) { return marker(MARKER, 1, text); }
int roctxRangePop() { return marker(MARKER, 2, nullptr); }
u64 roctxRangeStartA(const char* text) { return marker(MARKER, 3, text, nullptr, ++state.last_call); }
void roctxRangeStop(void* id) { marker(MARKER, 4, id); }
int roctxProfilerPause(void* thread) { return marker(CONTROL, 0, thread); }
int roctxProfilerResume(void* thread) { return marker(CONTROL, 1, thread); }
int roctxNameOsThread(const char* name) { return marker(NAME, 0, name); }
int roctxNameHipStream(const char* name, void* stream) { return marker(NAME, 3, name, stream); }

const char* rocprofiler_get_status_name(u32 status) {
  return status == EXCEEDS_HW_LIMIT ? "ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT" : "ROCPROFILER_STATUS_ERROR";
}

SDK(get_version)(u32* major, u32* minor, u32* patch) {
  return *major = VERSION / 10000, *minor = VERSION / 100 % 100, *patch = 0, OK;
}
SDK(get_timestamp)(u64* time) { return *time = now(), OK; }
SDK(at_intercept_table_registration)(decltype(state.on_hsa) callback, int, void*) {
  return state.on_hsa = callback, OK;
}

SDK(query_available_agents)(u32 version, Status (*callback)(u32, const Agent**, size_t, void*), size_t size,
                            void* data) {
  static_assert(sizeof(Agent) == 296);
  const Agent cpu = {296, CPU, 1, {}, 0, {}, "", "", "", "", {}},
              gpu = {296, GPU, 2, {}, 4242, {}, "gfx90a", "AMD", "Null GPU", "", {}};
  const Agent* agents[] = {&cpu, &gpu};
  return version == 1 && size <= sizeof(Agent) ? callback(version, agents, 2, data) : ERROR;
}

SDK(create_context)(u64* context) {
  if (*context != 0) return ERROR;
  return *context = state.runs.size(), state.runs.push_back(false), OK;
}

SDK(start_context)(u64 context) {
  LOCKED;
  return state.runs.at(context) = true, OK;
}

SDK(stop_context)(u64 context) {
  LOCKED;
  return state.runs.at(context) ? (state.runs[context] = false, OK) : ERROR;
}

SDK(create_buffer)(u64, size_t, size_t, u32, decltype(state.take) take, void*, u64* buffer) {
  return state.take = take, *buffer = 1, OK;
}

// One record at a time, as the edge of a buffer may fall anywhere.
SDK(flush_buffer)(u64) {
  std::unique_lock<std::recursive_mutex> locked(state.lock);
  auto records = std::exchange(state.buffer, {});
  locked.unlock();
  for (auto& [header, bytes] : records) {
    Header* headers[] = {&header};
    header.payload = bytes.data();
    state.take(0, 1, headers, 1, nullptr, getenv("FAKE_SDK_DROPS") ? 7 : 0);
  }
  return OK;
}

SDK(configure_buffer_tracing_service)(u64 context, u32 kind, const u32* operations, size_t count, u64) {
  return subscribe({context, kind, {operations, operations + count}, nullptr});
}

SDK(configure_callback_tracing_service)(u64 context, u32 kind, const u32* operations, size_t count,
                                        decltype(Service::callback) callback, void*) {
  return subscribe({context, kind, {operations, operations + count}, callback});
}

SDK(configure_external_correlation_id_request_service)(u64, const u32*, size_t, decltype(state.external) callback,
                                                       void*) {
  return state.external = callback, OK;
}

SDK(iterate_buffer_tracing_kind_operations)(u32 kind, int (*callback)(u32, u32, void*), void* data) {
  for (u32 at = 0; OPERATIONS.count(kind) && at < OPERATIONS.at(kind).size(); at++) callback(kind, at, data);
  return OK;
}

SDK(query_buffer_tracing_kind_operation_name)(u32 kind, u32 operation, const char** name, u64*) {
  return *name = OPERATIONS.at(kind).at(operation).c_str(), OK;
}

SDK(iterate_agent_supported_counters)(u64 agent, Status (*callback)(u64, const u64*, size_t, void*), void* data) {
  std::vector<u64> ids;
  while (ids.size() < COUNTERS.size()) ids.push_back(ids.size());
  return agent == GPU ? callback(agent, ids.data(), ids.size(), data) : ERROR;
}

SDK(query_counter_info)(u64 id, u32, CounterInfo* info) {
  return *info = {id, COUNTERS[id].name, "Simulated", COUNTERS[id].block, "", 0}, OK;
}
SDK(query_record_counter_id)(u64 instance, u64* id) { return *id = instance >> 48, OK; }

SDK(configure_dispatch_thread_trace_service)(u64, u64, const TraceParameter* parameters, size_t count,
                                             decltype(state.wants_trace) wants, decltype(state.take_trace) take,
                                             void*) {
  for (size_t at = 0; at < count; at++) printf("%u=%lu ", parameters[at].type, parameters[at].value);
  return state.wants_trace = wants, state.take_trace = take, OK;
}

SDK(thread_trace_decoder_create)(u64* handle, const char*) { return *handle = 1, OK; }
void rocprofiler_thread_trace_decoder_destroy(u64) {}
SDK(thread_trace_decoder_codeobj_load)(u64, u64 id, u64, u64, const void*, u64) {
  return state.decoders_code_object = id, OK;
}

// Two waves of two instructions, the first of which takes a cycle for each byte of the trace. And some data is lost.
SDK(trace_decode)(u64, void (*callback)(u32, const void*, u64, void*), const void*, u64 size, void* data) {
  const Instruction code[] = {{1, 3, (int32_t)size, 0, 0x1600, state.decoders_code_object},
                              {6, 0, 4, 0, 0x1608, state.decoders_code_object}};
  const Wave wave = {{}, 0, 0, 0, 2, nullptr, code}, waves[] = {wave, wave};
  const u32 data_lost = 1;
  return callback(3, waves, 2, data), callback(4, &data_lost, 1, data), OK;
}

#if VERSION < 10000
#define rocprofiler_create_counter_config rocprofiler_create_profile_config
#define rocprofiler_destroy_counter_config rocprofiler_destroy_profile_config
#endif
#if VERSION < 500
#define rocprofiler_configure_buffer_dispatch_counting_service \
  rocprofiler_configure_buffered_dispatch_profile_counting_service
#elif VERSION < 10000
#define rocprofiler_configure_buffer_dispatch_counting_service rocprofiler_configure_buffered_dispatch_counting_service
#endif

SDK(create_counter_config)(u64, const u64* ids, size_t count, u64* configuration) {
  std::map<std::string, int> free = SLOTS;
  for (size_t at = 0; at < count; at++)
    if ((free[COUNTERS[ids[at]].block] -= COUNTERS[ids[at]].slots) < 0) return EXCEEDS_HW_LIMIT;
  return state.configurations.emplace_back(ids, ids + count), *configuration = state.configurations.size(), OK;
}

SDK(destroy_counter_config)(u64 configuration) { return state.configurations.at(configuration - 1).clear(), OK; }

SDK(configure_buffer_dispatch_counting_service)(u64 context, u64, decltype(state.count) callback, void*) {
  return state.counting_context = context, state.count = callback, OK;
}
}
