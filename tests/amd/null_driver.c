/* Stands in for AMD's kernel driver, so that the real HIP and HSA runtimes see one gfx90a. Preload it.
 *
 * Packets are retired, not run: kernels compute nothing and copies move nothing. A kernel lasts 1 us for each work-item
 * along x, up to 4,096, and one with two work-items along z never ends.
 *
 * NULL_DRIVER_TOPOLOGY names the folder that takes the place of the driver's in /sys. NULL_DRIVER_DENIES refuses
 * access to /dev/kfd. The runtime needs HSA_ENABLE_SDMA=0, as there is no copy engine. */
#define _GNU_SOURCE
#include <amdgpu.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>
#include <limits.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))
#define LOAD(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)

enum { GPU_ID = 4242, MOST_FILES = 4096, MOST_QUEUES = 256, LONGEST_KERNEL_US = 4096 };

/* Files */

static bool is_device[MOST_FILES];

static bool is_ours(int file) { return file >= 0 && file < MOST_FILES && is_device[file]; }

static int open_device(void) {
  int file = memfd_create("null driver", MFD_CLOEXEC);
  if (file >= 0 && file < MOST_FILES) is_device[file] = true;
  return file;
}

/* The runtime reads the first, and rocprofiler-sdk the second. */
static const char* moved(const char* path, char* room) {
  static const char* const PLACES[] = {"/sys/devices/virtual/kfd/kfd/topology", "/sys/class/kfd/kfd/topology"};
  for (int place = 0; path && place < 2; place++) {
    size_t length = strlen(PLACES[place]);
    if (strncmp(path, PLACES[place], length) != 0) continue;
    snprintf(room, PATH_MAX, "%s%s", getenv("NULL_DRIVER_TOPOLOGY"), path + length);
    return room;
  }
  return path;
}
#define MOVED(path) moved(path, (char[PATH_MAX]){0})

FILE* fopen(const char* path, const char* mode) { return REAL(fopen)(MOVED(path), mode); }
FILE* fopen64(const char* path, const char* mode) { return REAL(fopen64)(MOVED(path), mode); }
// cppcheck-suppress CastIntegerToAddressAtReturn
DIR* opendir(const char* path) { return REAL(opendir)(MOVED(path)); }
int access(const char* path, int mode) { return REAL(access)(MOVED(path), mode); }
int stat(const char* path, struct stat* status) { return REAL(stat)(MOVED(path), status); }
/* What `stat` is to a library built for an older glibc. */
int __xstat(int version, const char* path, struct stat* status) { return (void)version, stat(path, status); }

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int);
  va_end(rest);
  if (strcmp(path, "/dev/kfd") != 0 && strcmp(path, "/dev/dri/renderD128") != 0)
    return REAL(open)(MOVED(path), flags, mode);
  return getenv("NULL_DRIVER_DENIES") ? (errno = EACCES, -1) : open_device();
}
int open64(const char* path, int flags, ...) __attribute__((alias("open")));

int close(int file) {
  if (is_ours(file)) is_device[file] = false;
  return REAL(close)(file);
}

void* mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  if (!is_ours(file)) return REAL(mmap)(address, bytes, protection, flags, file, offset);
  return REAL(mmap)(address, bytes, protection, (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                    0);
}
void* mmap64(void*, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

/* libdrm */

int drmOpenRender(int minor) { return (void)minor, open_device(); }
int drmClose(int file) { return close(file); }

/* The runtime wants the handle to have a file of its own. */
int amdgpu_device_initialize(int file, uint32_t* major, uint32_t* minor, amdgpu_device_handle* handle) {
  *major = 3, *minor = 57, *handle = (amdgpu_device_handle)(intptr_t)(open_device() + 1);
  return (void)file, 0;
}
int amdgpu_device_deinitialize(amdgpu_device_handle handle) { return (void)handle, 0; }
int amdgpu_device_get_fd(amdgpu_device_handle handle) { return (int)(intptr_t)handle - 1; }
const char* amdgpu_get_marketing_name(amdgpu_device_handle handle) { return (void)handle, "Null GPU"; }

int amdgpu_query_gpu_info(amdgpu_device_handle handle, struct amdgpu_gpu_info* info) {
  *info = (struct amdgpu_gpu_info){.family_id = 141, .gpu_counter_freq = 1000000};
  return (void)handle, 0;
}

/* Queues */

/* The GPU's clock is the host's, so that the runtime converts between them with no rounding. */
static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

typedef union {
  hsa_kernel_dispatch_packet_t kernel;
  hsa_barrier_and_packet_t barrier;
  hsa_amd_barrier_value_packet_t value;
} Packet;

typedef struct {
  bool is_running;
  Packet* ring;
  uint64_t length;
  uint64_t* read_index;
  pthread_t thread;
} Queue;

static int64_t value_of(hsa_signal_t signal) { return LOAD(&((amd_signal_t*)signal.handle)->value); }

static bool is_met(const hsa_amd_barrier_value_packet_t* packet) {
  int64_t value = value_of(packet->signal) & packet->mask;
  switch (packet->cond) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == packet->value;
    case HSA_SIGNAL_CONDITION_NE:
      return value != packet->value;
    case HSA_SIGNAL_CONDITION_LT:
      return value < packet->value;
    default:
      return value >= packet->value;
  }
}

/* When the packet ended, or 0 if it has not yet. */
static uint64_t end_of(const Packet* packet, int type, uint64_t start) {
  if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    uint64_t items = packet->kernel.grid_size_x,
             end = start + (items < LONGEST_KERNEL_US ? items : LONGEST_KERNEL_US) * 1000;
    return now() >= end && packet->kernel.grid_size_z != 2 ? end : 0;
  }
  for (int at = 0; type == HSA_PACKET_TYPE_BARRIER_AND && at < 5; at++)
    if (packet->barrier.dep_signal[at].handle && value_of(packet->barrier.dep_signal[at]) != 0) return 0;
  bool waits =
      type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && packet->value.header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE;
  return waits && packet->value.signal.handle && !is_met(&packet->value) ? 0 : now();
}

static void* retire_packets(void* own) {
  Queue* queue = own;
  for (uint64_t start = 0; LOAD(&queue->is_running);) {
    Packet* packet = &queue->ring[*queue->read_index % queue->length];
    int type = LOAD(&packet->kernel.header) & 0xff;
    if (type != HSA_PACKET_TYPE_INVALID && !start) start = now();
    uint64_t end = start ? end_of(packet, type, start) : 0;
    if (!end) {
      usleep(30);
      continue;
    }
    amd_signal_t* signal = (amd_signal_t*)packet->kernel.completion_signal.handle;
    __atomic_store_n(&packet->kernel.header, HSA_PACKET_TYPE_INVALID, __ATOMIC_RELEASE);
    __atomic_add_fetch(queue->read_index, 1, __ATOMIC_RELEASE);
    if (signal) {
      signal->start_ts = start, signal->end_ts = end;
      __atomic_sub_fetch(&signal->value, 1, __ATOMIC_RELEASE);
    }
    start = 0;
  }
  return NULL;
}

/* Requests */

static uint32_t next(uint32_t* counter) { return __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED); }

static int answer(unsigned request, void* arguments) {
  static Queue queues[MOST_QUEUES];
  static uint32_t last_queue, last_allocation, last_event;
#define ARGUMENTS(name) struct kfd_ioctl_##name##_args* args = arguments
  switch (request) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION): {
      ARGUMENTS(get_version);
      return args->major_version = 1, args->minor_version = 11, 0;
    }
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW): {
      ARGUMENTS(get_process_apertures_new);
      struct kfd_process_device_apertures* apertures = (void*)args->kfd_process_device_apertures_ptr;
      const uint64_t lds = 1ull << 48, scratch = 2ull << 48;
      if (apertures)
        *apertures = (struct kfd_process_device_apertures){lds,     lds + UINT32_MAX, scratch, scratch + UINT32_MAX,
                                                           1 << 24, (1ull << 47) - 1, GPU_ID,  0};
      return args->num_of_nodes = 1, 0;
    }
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS): {
      ARGUMENTS(get_clock_counters);
      args->gpu_clock_counter = args->cpu_clock_counter = args->system_clock_counter = now();
      return args->system_clock_freq = 1000000000, 0;
    }
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): {
      ARGUMENTS(alloc_memory_of_gpu);
      args->handle = (uint64_t)GPU_ID << 32 | next(&last_allocation);
      return args->mmap_offset = args->handle << 12, 0;
    }
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): {
      ARGUMENTS(map_memory_to_gpu);
      return args->n_success = args->n_devices, 0;
    }
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): {
      ARGUMENTS(create_event);
      return args->event_id = args->event_slot_index = args->event_trigger_data = next(&last_event) % 4095 + 1, 0;
    }
    /* The runtime then looks at the signals itself. */
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS): {
      ARGUMENTS(wait_events);
      return usleep(100), args->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT, 0;
    }
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE): {
      ARGUMENTS(set_xnack_mode);
      return args->xnack_enabled = 0, 0;
    }
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY): {
      ARGUMENTS(get_available_memory);
      return args->available = 8ull << 30, 0;
    }
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE): {
      ARGUMENTS(create_queue);
      if ((args->queue_id = next(&last_queue)) >= MOST_QUEUES) return ENOMEM;
      Queue* queue = &queues[args->queue_id];
      *queue = (Queue){true, (Packet*)args->ring_base_address, args->ring_size / sizeof(Packet),
                       (uint64_t*)args->read_pointer_address, 0};
      args->doorbell_offset = 3ull << 62 | args->queue_id * 8;
      return pthread_create(&queue->thread, NULL, retire_packets, queue);
    }
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE): {
      ARGUMENTS(destroy_queue);
      __atomic_store_n(&queues[args->queue_id].is_running, false, __ATOMIC_RELEASE);
      return pthread_join(queues[args->queue_id].thread, NULL);
    }
    /* The rest of version 1.11 need no answer. */
    default:
      return request <= 0x24 ? 0 : ENOTTY;
  }
}

int ioctl(int file, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* arguments = va_arg(rest, void*);
  va_end(rest);
  if (!is_ours(file)) return REAL(ioctl)(file, request, arguments);
  int error = _IOC_TYPE(request) == AMDKFD_IOCTL_BASE ? answer(_IOC_NR(request), arguments) : EINVAL;
  return error ? (errno = error, -1) : 0;
}
