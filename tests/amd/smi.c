// Stands in for libamd_smi.so, in the version that FAKE_SMI_VERSION has. It knows the GPU of the topology, at
// 0000:03:00.0. Its third reading makes the file `sampled`.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PUT(type, offset, value) memcpy(metrics + offset, &(type){value}, sizeof(type))

static uint32_t version(void) { return atoi(getenv("FAKE_SMI_VERSION")); }

int amdsmi_init(uint64_t flags) { return flags != 2; }
int amdsmi_get_lib_version(uint32_t* numbers) { return numbers[0] = version(), 0; }
int amdsmi_get_processor_handle_from_bdf(uint64_t address, void** handle) {
  return *handle = handle, address != 3 << 8;
}

int amdsmi_get_gpu_memory_usage(void*, int type, uint64_t* used) {
  static int readings;
  if (++readings == 3) fclose(fopen("sampled", "w"));
  return *used = 7000000000, type;
}

int amdsmi_get_energy_count(void*, uint64_t* count, float* microjoules, uint64_t* time) {
  static uint64_t total;
  return *count = total += 2000000, *microjoules = 15.25, *time = 0, 0;
}

// In version 23 it is an MI200, and later an MI300 at its power limit.
int amdsmi_get_gpu_metrics_info(void*, char* metrics) {
  static uint64_t at_power_limit;
  if (version() > 26) abort();
  memset(metrics, 0xff, version() == 23 ? 352 : 4544);
  PUT(uint16_t, 16, 88), PUT(uint16_t, 54, 1700), PUT(uint16_t, 58, 1600);
  if (version() == 23) return PUT(uint16_t, 4, 55), PUT(uint16_t, 22, 410), 0;
  PUT(uint16_t, 6, 72), PUT(uint16_t, 120, 740);
  PUT(uint64_t, 432, 5), PUT(uint64_t, 440, at_power_limit += 100);
  return 0;
}
