// Stands in for PyTorch's libc10.so, and with -DALLOCATOR for libc10_cuda.so, which tells the first of each block.
// -DSILENT makes an allocator that does not.
#include <stddef.h>

struct Device {
  char type, index;
};

#define report_block _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE
#define report_failure _ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE

#ifndef ALLOCATOR
_Atomic long reports;

void report_block(size_t, long, size_t, size_t, struct Device) { reports++; }
void report_failure(long, size_t, size_t, struct Device) { reports++; }
#else
#ifdef SILENT
#undef report_block
#undef report_failure
#define report_block(...) (void)0
#define report_failure(...) (void)0
#else
void report_block(size_t, long, size_t, size_t, struct Device), report_failure(long, size_t, size_t, struct Device);
#endif
int cuMemAlloc_v2(size_t*, size_t);

enum { SEGMENT = 1 << 20 };
static __thread size_t next, end;

// Blocks are cut from segments, and are not used again.
size_t allocate(size_t bytes) {
  const size_t segment = bytes > SEGMENT ? bytes : SEGMENT;
  if (bytes > end - next) {
    if (cuMemAlloc_v2(&next, segment)) return report_failure(bytes, 0, 0, (struct Device){1, 0}), 0;
    end = next + segment;
  }
  report_block(next, bytes, 0, 0, (struct Device){1, 0});
  return (next += bytes) - bytes;
}

void refuse(__attribute__((unused)) size_t bytes) { report_failure(bytes, 0, 0, (struct Device){1, 0}); }

void release(__attribute__((unused)) size_t address) { report_block(address, -1, 0, 0, (struct Device){1, 0}); }
#endif
