/* The interface of a sink plugin of gpu-prof. This header is all that a plugin needs: nothing is linked.
 *
 * A plugin is a shared library that defines gpu_prof_plugin_entry. Its functions are called on one thread, in the order
 * create, begin, write (any number of times), finish, destroy. After a failure, only destroy follows. Whatever it
 * prints on stdout is its output, which gpu-prof sends where the user asked, whole or not at all.
 *
 * Within one version of the ABI, later releases only add fields at the end of a struct, and kinds of event. So walk a
 * batch with GPU_PROF_EVENT, and pass over the kinds that you do not know. */
#ifndef GPU_PROF_PLUGIN_H
#define GPU_PROF_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPU_PROF_PLUGIN_ABI 1

/* In a signed field that is not a time: the trace does not tell. */
#define GPU_PROF_UNKNOWN (-1)

/* UTF-8 with a NUL after it. Names come from the profiled program, and may hold any character, also a NUL. */
typedef struct gpu_prof_text {
  const char* data;
  size_t length;
} gpu_prof_text;

typedef struct gpu_prof_option {
  gpu_prof_text key;
  /* Text as it was written, and any other value as JSON. */
  gpu_prof_text value;
} gpu_prof_option;

/* It stays valid up to destroy. */
typedef struct gpu_prof_run {
  /* Events have names as indices into these. Index 0 is the empty name. */
  size_t name_count;
  const gpu_prof_text* names;
  /* The same, with the names of kernels demangled. */
  const gpu_prof_text* demangled;
  /* Batches have their process as an index into these. Two processes can have the same pid. */
  size_t process_count;
  const uint32_t* pids;
  /* The wall clock at time 0, in nanoseconds since 1970, or 0 if the trace does not tell. */
  int64_t wall_origin;
  /* If not 0, the mock backend made the events up, and your output should say so. */
  uint32_t simulated;
  /* An object with `programs` and `processes`, as `gpu-prof info --format json` has them, and more. */
  gpu_prof_text json;
} gpu_prof_run;

/* Nanoseconds since the run began. Every event begins with this. */
typedef struct gpu_prof_span {
  int64_t start, end;
} gpu_prof_span;

typedef struct gpu_prof_work {
  gpu_prof_span span;
  /* That of the call that asked for the work, in the same process. */
  int64_t correlation;
  /* The last two are 0 for none. */
  uint32_t device, context, stream, green_context, graph;
} gpu_prof_work;

/* From here to the kinds' numbers, `cargo xtask test --bless` writes this file. */

typedef struct gpu_prof_kernel {
  gpu_prof_work work;
  /* As the linker knows it, unless another profiler kept only its text. */
  uint32_t name;
  /* In blocks. This and the block are zeroes where the trace does not tell. */
  uint32_t grid[3];
  /* In threads. */
  uint32_t block[3];
  int64_t registers_per_thread;
  int64_t static_shared_bytes;
  int64_t dynamic_shared_bytes;
  int64_t local_bytes_per_thread;
  /* Its number in its graph. */
  int64_t node;
  /* For a node, where it was captured and then replayed. Empty where the stack of its launch tells all. */
  uint32_t stack;
  /* For a node, the ranges and operators that it was captured in. */
  uint32_t captured_in;
} gpu_prof_kernel;

typedef struct gpu_prof_copy {
  gpu_prof_work work;
  int64_t bytes;
  /* 0 Unknown, 1 Host-to-Device, 2 Device-to-Host, 3 Host-to-Array, 4 Array-to-Host, 5 Array-to-Array, 6
   * Array-to-Device, 7 Device-to-Array, 8 Device-to-Device, 9 Host-to-Host, 10 Peer-to-Peer, 11 Unified
   * Host-to-Device, 12 Unified Device-to-Host, 13 Unified Device-to-Device. */
  uint32_t direction;
  /* 0 Unknown, 1 Pageable, 2 Pinned, 3 Device, 4 Array, 5 Managed, 6 Device Static, 7 Managed Static, 8 not
   * recorded. */
  uint32_t source_memory;
  /* 0 Unknown, 1 Pageable, 2 Pinned, 3 Device, 4 Array, 5 Managed, 6 Device Static, 7 Managed Static, 8 not
   * recorded. */
  uint32_t destination_memory;
  /* Source and destination device. They differ only in a peer-to-peer copy. */
  uint32_t source_device, destination_device;
  /* Its number in its graph. */
  int64_t node;
  /* For a node, where it was captured and then replayed. Empty where the stack of its launch tells all. */
  uint32_t stack;
  /* For a node, the ranges and operators that it was captured in. */
  uint32_t captured_in;
} gpu_prof_copy;

typedef struct gpu_prof_memset {
  gpu_prof_work work;
  int64_t bytes;
  uint32_t value;
  /* 0 Unknown, 1 Pageable, 2 Pinned, 3 Device, 4 Array, 5 Managed, 6 Device Static, 7 Managed Static, 8 not
   * recorded. */
  uint32_t memory;
  /* Its number in its graph. */
  int64_t node;
  /* For a node, where it was captured and then replayed. Empty where the stack of its launch tells all. */
  uint32_t stack;
  /* For a node, the ranges and operators that it was captured in. */
  uint32_t captured_in;
} gpu_prof_memset;

/* A call into the vendor's runtime or driver. */
typedef struct gpu_prof_call {
  gpu_prof_span span;
  int64_t correlation;
  /* The vendor's status, where the trace tells it; 0 is success. */
  int64_t result;
  uint32_t thread;
  uint32_t name;
  /* 0 runtime, 1 driver. */
  uint32_t layer;
  /* 0 other, 1 launch, 2 graph launch, 3 copy, 4 memset, 5 allocate, 6 wait, 7 begin capture, 8 end capture. */
  uint32_t role;
  /* Where the program made it, or empty. Each line is a frame, the innermost first: its function, its file and its
   * line, with tabs between. */
  uint32_t stack;
} gpu_prof_call;

/* An interval that the program named. */
typedef struct gpu_prof_range {
  gpu_prof_span span;
  uint32_t thread;
  uint32_t end_thread;
  uint32_t domain;
  uint32_t name;
  /* 0 PushPop, 1 StartEnd. */
  uint32_t style;
  /* The program never closed it, so it ends when the process was last seen. */
  uint32_t open;
} gpu_prof_range;

/* A moment that the program named. */
typedef struct gpu_prof_mark {
  gpu_prof_span span;
  uint32_t thread;
  uint32_t domain;
  uint32_t name;
} gpu_prof_mark;

/* One counter of one launch of a kernel. Those of a launch come one after another. */
typedef struct gpu_prof_measurement {
  /* Its span is the time that measuring took, which is far longer than the kernel's own. */
  gpu_prof_work work;
  /* It is missing, and not 0, where it was not measured. NaN stands for none. */
  double value;
  uint32_t kernel;
  uint32_t grid[3];
  uint32_t block[3];
  /* The process describes it. */
  uint32_t counter;
} gpu_prof_measurement;

/* One counter of a whole device, over an interval. */
typedef struct gpu_prof_sample {
  gpu_prof_span span;
  /* NaN stands for none. */
  double value;
  uint32_t device;
  uint32_t counter;
} gpu_prof_sample;

/* What a communication library was asked to do. It is no event of its own: it says what some kernels were for, or
 * what a call waited for. A send or a receive is one too. */
typedef struct gpu_prof_collective {
  /* That of the library's call in which the thread launched the kernels. The collectives of a group share it. Where
   * the host communicates, it is that of `call`. */
  gpu_prof_span span;
  uint32_t thread;
  /* That of the kernel, where the trace tells it outright. The span is then the kernel's. */
  int64_t correlation;
  /* As the library calls it, such as `AllReduce`. */
  uint32_t operation;
  /* The same text on every rank, or empty if the library does not tell. */
  uint32_t communicator;
  /* How many collectives this rank had begun on the communicator before, recorded or not. For a message, how many
   * had gone the same way between the two ranks. */
  int64_t sequence;
  int64_t bytes;
  /* How many the communicator has. */
  int64_t ranks;
  /* Its own, in the communicator. */
  int64_t own_rank;
  /* In the communicator: the other end of a message, or the root. */
  int64_t peer;
  int64_t tag;
  /* 0 not recorded, 1 send, 2 receive. */
  uint32_t direction;
  /* The call in which the host saw it end, such as `MPI_Wait`. Empty where kernels communicate. */
  uint32_t call;
  /* How many nanoseconds before `call` a nonblocking one was begun. */
  int64_t posted_before_ns;
  /* That of `call`. */
  uint32_t stack;
} gpu_prof_collective;

/* A framework's operator, such as `aten::mm`, while it ran on the host. Those of a thread nest. */
typedef struct gpu_prof_operator {
  gpu_prof_span span;
  uint32_t thread;
  uint32_t name;
  /* Of its inputs, as in `[[8, 64], []]`, or empty where they were not asked for. */
  uint32_t shapes;
} gpu_prof_operator;

/* Where a thread was, for as long as its samples were alike. Threads are sampled only while their process makes no
 * GPU call. Those of one thread do not overlap, but for the loading of a module, which lies in a call. */
typedef struct gpu_prof_stack_sample {
  gpu_prof_span span;
  uint32_t thread;
  /* 0 running, 1 waiting for the GIL, 2 collecting garbage, 3 loading a module. */
  uint32_t state;
  uint32_t stack;
  /* The other thread that held the GIL which this one waited for, or 0. */
  uint32_t holder;
  uint32_t holder_stack;
} gpu_prof_stack_sample;

/* Memory is taken, given back or refused. Those of a process are stored in their order. */
typedef struct gpu_prof_allocation {
  gpu_prof_span span;
  int64_t bytes;
  /* What the whole pool holds on that device afterwards. */
  int64_t total;
  /* It is 0 for pinned memory. */
  uint32_t device;
  /* 0 device, 1 PyTorch, 2 reserved by PyTorch, 3 pinned, 4 managed, 5 driver, 6 other processes. */
  uint32_t pool;
  /* 0 allocate, 1 free, 2 hold, 3 fail. */
  uint32_t action;
  /* Where it was allocated, also in the event that frees it. */
  uint32_t stack;
  /* The file that asked the driver for it, such as `libnccl.so.2`. */
  uint32_t library;
} gpu_prof_allocation;

/* A call of a library that communicates on the host: MPI or gloo. Those of one thread do not overlap. */
typedef struct gpu_prof_comm_call {
  gpu_prof_span span;
  uint32_t thread;
  /* As in `MPI_Send` or `gloo:allreduce`. */
  uint32_t name;
  uint32_t communicator;
  /* In the communicator: the other end of a message, or the root. */
  int64_t peer;
  /* What it sent and received. Those of a nonblocking receive are in the call that completes it. */
  int64_t bytes;
  uint32_t stack;
} gpu_prof_comm_call;

/* How often PC sampling found a warp at one instruction for one reason. */
typedef struct gpu_prof_stall {
  /* The samples were taken at some time in it. */
  gpu_prof_span span;
  uint32_t device;
  uint32_t kernel;
  /* Of the instruction, in bytes from the start of its function. */
  uint32_t address;
  /* As the vendor calls it, such as `long_scoreboard`. */
  uint32_t reason;
  int64_t samples;
  /* Each multiprocessor took a sample once in this many cycles. */
  uint32_t period;
  /* The instruction's line, and then those that it was inlined at. Empty for code without a line table. */
  uint32_t stack;
  /* The instruction that the warp waited for, or could not issue. 0 not recorded, 1 global load, 2 global store, 3
   * global atomic, 4 shared memory, 5 shared atomic, 6 local memory, 7 constant load, 8 texture, 9 async copy, 10
   * barrier, 11 mbarrier, 12 fence, 13 shuffle, 14 double precision, 15 special function, 16 tensor core. */
  uint32_t cause;
  uint32_t cause_stack;
  /* Then `kernel` is a function that was compiled apart from the kernels which call it. */
  uint32_t in_device_function;
} gpu_prof_stall;

enum {
  GPU_PROF_KERNEL,
  GPU_PROF_COPY,
  GPU_PROF_MEMSET,
  GPU_PROF_CALL,
  GPU_PROF_RANGE,
  GPU_PROF_MARK,
  GPU_PROF_MEASUREMENT,
  GPU_PROF_SAMPLE,
  GPU_PROF_COLLECTIVE,
  GPU_PROF_OPERATOR,
  GPU_PROF_STACK_SAMPLE,
  GPU_PROF_ALLOCATION,
  GPU_PROF_COMM_CALL,
  GPU_PROF_STALL,
};

/* Events of one kind and one process, valid during the call. Neither they nor the batches are in any order. */
typedef struct gpu_prof_batch {
  uint32_t kind, process;
  /* stride is the bytes from one event to the next. */
  size_t count, stride;
  const void* events;
} gpu_prof_batch;

#define GPU_PROF_EVENT(batch, type, index) \
  ((const type*)(const void*)((const char*)(batch)->events + (index) * (batch)->stride))

/* What is missing from the trace, or wrong with it. Your output should show it. Valid during the call. */
typedef struct gpu_prof_health {
  size_t warning_count;
  const gpu_prof_text* warnings;
  /* An object with `counts`, one for each process, and `concerns`. */
  gpu_prof_text json;
} gpu_prof_health;

/* Any function may be NULL. Each returns NULL, or else says why it failed, in text that lives up to the next call. */
typedef struct gpu_prof_plugin {
  /* GPU_PROF_PLUGIN_ABI and sizeof(gpu_prof_plugin). These two stay first in every version. */
  uint32_t abi, size;
  /* Checks the options, and sets the state that the others are given. It is also called before the program starts,
   * only to see that it succeeds, so it should write nothing. The options are valid during the call. */
  const char* (*create)(void** state, const gpu_prof_option* options, size_t option_count);
  const char* (*begin)(void* state, const gpu_prof_run* run);
  const char* (*write)(void* state, const gpu_prof_run* run, const gpu_prof_batch* batch);
  const char* (*finish)(void* state, const gpu_prof_run* run, const gpu_prof_health* health);
  /* Not called if create failed. */
  void (*destroy)(void* state);
  /* Asked after create: 1 << kind for each kind to be left out, and for each that is to come after all the others. */
  uint32_t (*unwanted_kinds)(void* state);
  uint32_t (*last_kinds)(void* state);
} gpu_prof_plugin;

__attribute__((visibility("default"))) const gpu_prof_plugin* gpu_prof_plugin_entry(void);

#ifdef __cplusplus
}
#endif
#endif
