// Stands in for libnvidia-ml.so.1. Its GPUs are those of cupti.c, in the other order.
// The queries that FAKE_NVML_FAILS names fail, and a program may read and set the variables.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOT_SUPPORTED 3
#define NOT_FOUND 6
#define UNLESS_FAILING(name, answer) return fails(name) ? NOT_SUPPORTED : (answer, 0)

struct Field {
  unsigned id, scope;
  long long time, latency;
  int type, status;
  unsigned long long value;
};

struct Memory {
  unsigned version;
  unsigned long long total, reserved, free, used;
};

_Atomic long fake_readings, fake_reasons;
static unsigned long long first_millijoules, millijoules = 7000000000;
static int is_initialised, is_torn_down;
static const char* const UUIDS[] = {"GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1",
                                    "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0"};

static int fails(const char* name) {
  if (is_torn_down) abort();
  return getenv("FAKE_NVML_FAILS") && strstr(getenv("FAKE_NVML_FAILS"), name);
}

static void tear_down(void) {
  is_torn_down = 1;
  printf("millijoules %llu\n", first_millijoules ? millijoules - first_millijoules : 0);
}

int nvmlInit_v2(void) {
  if (!is_initialised++) atexit(tear_down);
  UNLESS_FAILING("init", (void)0);
}

// A handle is the device's id plus 1.
int nvmlDeviceGetHandleByUUID(const char* uuid, size_t* device) {
  for (size_t at = 0; at < 2; at++)
    if (strcmp(uuid, UUIDS[at]) == 0) UNLESS_FAILING("handle", *device = 2 - at);
  return NOT_FOUND;
}

int nvmlDeviceGetFieldValues(size_t device, int count, struct Field* field) {
  if (count != 1 || field->id != 186) abort();
  field->status = fails("instant") ? NOT_SUPPORTED : 0, field->type = 1, field->value = 300400 * device;
  return 0;
}

int nvmlDeviceGetPowerUsage(size_t, unsigned* milliwatts) { UNLESS_FAILING("power", *milliwatts = 250000); }

// It has nothing to do with the power, so that only its own differences add up to it.
int nvmlDeviceGetTotalEnergyConsumption(size_t, unsigned long long* total) {
  if (fails("energy")) return NOT_SUPPORTED;
  *total = millijoules += fails("counting") ? 0 : 123457;
  if (!first_millijoules) first_millijoules = millijoules;
  return 0;
}

int nvmlDeviceGetClockInfo(size_t, unsigned type, unsigned* megahertz) {
  UNLESS_FAILING("clock", *megahertz = type == 1 ? 1980 : type == 2 ? 2619 : 1);
}

int nvmlDeviceGetTemperature(size_t, unsigned sensor, unsigned* degrees) {
  UNLESS_FAILING("temperature", *degrees = 61 + sensor);
}

int nvmlDeviceGetMemoryInfo_v2(size_t, struct Memory* memory) {
  if (memory->version != (sizeof *memory | 2 << 24)) abort();
  UNLESS_FAILING("memory", memory->used = 5000000000);
}

int nvmlDeviceGetUtilizationRates(size_t, unsigned rates[2]) {
  UNLESS_FAILING("utilization", (rates[0] = 97, rates[1] = 40));
}

int nvmlDeviceGetCurrentClocksThrottleReasons(size_t, unsigned long long* reasons) {
  const long bits = fake_reasons;
  fake_readings++;
  UNLESS_FAILING("reasons", *reasons = bits);
}
