// The layouts of the stand-in rocprofiler-sdk, for the release in VERSION: 400 is 0.4.0, and 10000 is 1.0.0.
// They are declared apart from gpu-prof's own, so that a slip in either shows.
#pragma once
#include <stdint.h>

using u32 = uint32_t;
using u64 = uint64_t;

struct WorkId {
  u64 internal, external;
};

struct CallId {
  u64 internal, external;
#if VERSION >= 10000
  u64 ancestor = 0;
#endif
};

struct Header {
  u32 category, kind;
  const void* payload;
};

struct CallbackRecord {
  u64 context, thread;
  CallId id;
  u32 kind, operation, phase;
  const void* payload;
};

struct CallRecord {
  u64 size;
  u32 kind, operation;
  CallId id;
  u64 start, end, thread;
};

struct Dispatch {
  u64 size, agent, queue, kernel, id;
  u32 scratch, lds, workgroup[3], grid[3];
  char reserved[56];
};

struct KernelRecord {
  u64 size;
  u32 kind, operation;
  WorkId id;
  u64 thread, start, end;
  Dispatch dispatch;
};

struct CopyRecord {
  u64 size;
  u32 kind, operation;
  WorkId id;
  u64 thread, start, end, destination, source, bytes;
#if VERSION >= 10000
  u64 addresses[2] = {};
#endif
};

struct KernelData {
  u64 size, start, end;
  Dispatch dispatch;
};

struct SymbolData {
  u64 size, kernel, code_object;
  const char* name;
  u64 object;
  u32 argument_bytes, alignment, lds, scratch, sgprs, vgprs, accumulation_vgprs;
};

struct CodeObjectData {
  u64 size, id, agent, hsa_agent;
  const char* uri;
  u64 base, bytes, delta;
  u32 storage;
  const char* memory;
  u64 memory_bytes;
};

struct TraceParameter {
  u32 type;
  u64 value, simd_mask;
};

struct Instruction {
  u32 category : 8, stall : 24;
  int32_t duration;
  u64 time, address, code_object;
};

struct Wave {
  u64 place[2], begin, end, timeline_size, instruction_count;
  const void* timeline;
  const Instruction* instructions;
};

struct HipData {
  u64 size, arguments[11];
  u32 result[6];
};

// Of a marker, with its result last, and of a stream.
struct Words {
  u64 size, words[3];
};

struct Counted {
  WorkId id;
#if VERSION >= 500
  u64 times[2];
#endif
  Dispatch dispatch;
};

struct CountingData {
  u64 size;
  Counted counted;
};

struct CounterHeader {
  u64 size, values;
  Counted counted;
};

struct CounterValue {
  u64 instance;
  double value;
  u64 dispatch, user_data;
};

struct CounterInfo {
  u64 id;
  const char *name, *description, *block, *expression;
  u64 flags;
};

struct Agent {
  u64 size, id;
  u32 type;
  char before_gpu_id[172];
  u64 gpu_id;
  char before_name[48];
  const char *name, *vendor, *product, *model;
  u32 nodes[4];
};

struct Tool {
  u64 size;
  int (*initialize)(void*, void*);
  void (*finalize)(void*);
  void* data;
};
