// The counter APIs of the fake CUPTI. Every counter of a kernel comes to its number of threads, four fit a pass, and
// FAKE_CUPTI_COUNTER_ERROR is the answer to whoever wants the hardware. Its chip is newer than itself.
// It samples only under FAKE_CUPTI_SAMPLES, and then overflows. Like the real one, it recovers only in one mode.
#include <cupti.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <atomic>

extern "C" {
#include "fake.h"

struct Image {
  int kernels;
  double threads;
};

static std::atomic<Image*> measuring;
static Image* configured;
constexpr CUptiResult OK = CUPTI_SUCCESS;

// Like the real one, it takes any thread's kernel for the measured one. One named "waits" waits in vain for a peer,
// until the user kills the program.
int fake_measure(const FakeKernel* kernel) {
  Image* image = measuring;
  if (!image || getenv("FAKE_CUPTI_SEES_NO_KERNEL")) return 0;
  image->kernels++, image->threads = kernel->blocks * kernel->threads;
  if (strstr(kernel->name, "waits")) sleep(3), raise(SIGKILL);
  usleep(300);
  return 1;
}

static CUptiResult hardware() {
  const char* code = getenv("FAKE_CUPTI_COUNTER_ERROR");
  return code ? CUptiResult(atoi(code)) : OK;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params*) { return OK; }
CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* p) { return p->pChipName = "FAKE", OK; }

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params* p) {
  if (p->pCounterAvailabilityImage) *p->pCounterAvailabilityImage = 1 + CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  return p->counterAvailabilityImageSize = 1, p->ctx ? OK : CUPTI_ERROR_INVALID_CONTEXT;
}

// A host object is the number of its metrics, and so is a config.
#define HOST(name) CUptiResult cuptiProfilerHost##name(CUpti_Profiler_Host_##name##_Params* p)
HOST(Initialize) {
  const uint8_t* image = p->pCounterAvailabilityImage;
  const bool has_bad_name = p->pChipName && p->profilerType == CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  if (!image || *image != 1 + p->profilerType || has_bad_name) return CUPTI_ERROR_INVALID_CHIP_NAME;
  return p->pHostObject = (CUpti_Profiler_Host_Object*)calloc(1, sizeof(size_t)), OK;
}
HOST(Deinitialize) { return free(p->pHostObject), OK; }
HOST(GetSupportedChips) { return p->numChips = 0, OK; }
HOST(ConfigAddMetrics) { return *(size_t*)p->pHostObject = p->numMetrics, OK; }
HOST(GetConfigImageSize) { return p->configImageSize = 1, OK; }
HOST(GetConfigImage) { return *p->pConfigImage = *(size_t*)p->pHostObject, OK; }
HOST(GetNumOfPasses) { return p->numOfPasses = (*p->pConfigImage + 3) / 4, OK; }

HOST(GetBaseMetrics) {
  static const char* names[] = {"fake__threads"};
  return p->ppMetricNames = names, p->numMetrics = p->metricType == CUPTI_METRIC_TYPE_COUNTER, OK;
}

HOST(GetSubMetrics) {
  static const char* endings[] = {".sum", ".per_cycle_active"};
  return p->ppSubMetrics = endings, p->numOfSubmetrics = 2, OK;
}

HOST(GetMetricProperties) {
  p->pDescription = "Made up", p->pDimUnit = "thread";
  return strstr(p->pMetricName, "__") ? OK : CUPTI_ERROR_INVALID_METRIC_NAME;
}

HOST(EvaluateToGpuValues) {
  for (size_t at = 0; at < p->numMetrics; at++)
    p->pMetricValues[at] = strstr(p->ppMetricNames[at], "lost") ? NAN : ((const Image*)p->pCounterDataImage)->threads;
  return OK;
}

#define RANGES(name) CUptiResult cuptiRangeProfiler##name(CUpti_RangeProfiler_##name##_Params* p)
RANGES(Enable) { return p->pRangeProfilerObject = (CUpti_RangeProfiler_Object*)p->ctx, hardware(); }
RANGES(Disable) {
  if (p && getenv("FAKE_CUPTI_TELLS_RELEASE")) puts("released");
  return OK;
}
RANGES(GetCounterDataSize) { return p->counterDataSize = sizeof(Image), OK; }
RANGES(SetConfig) { return configured = (Image*)p->pCounterDataImage, configured->kernels = 0, OK; }
RANGES(Start) { return (void)p, measuring = configured, OK; }
RANGES(Stop) { return (void)p, measuring = NULL, OK; }
RANGES(DecodeData) { return p->numOfRangeDropped = 0, OK; }
RANGES(GetCounterDataInfo) { return p->numTotalRanges = ((const Image*)p->pCounterDataImage)->kernels, OK; }
CUptiResult cuptiRangeProfilerCounterDataImageInitialize(CUpti_RangeProfiler_CounterDataImage_Initialize_Params* p) {
  return memset(p->pCounterData, 0, p->counterDataSize), OK;
}

// Each decode gives five samples of a millisecond. The second overflows, and the third begins with a sample from long
// ago.
static uint64_t decodes, sampled_from, recovers;
#define SAMPLING(name) CUptiResult cuptiPmSampling##name(CUpti_PmSampling_##name##_Params* p)
SAMPLING(GetCounterAvailability) {
  if (p->pCounterAvailabilityImage) *p->pCounterAvailabilityImage = 1 + CUPTI_PROFILER_TYPE_PM_SAMPLING;
  return p->counterAvailabilityImageSize = 1, OK;
}
SAMPLING(Enable) {
  return (void)p, hardware() ? hardware() : getenv("FAKE_CUPTI_SAMPLES") ? OK : CUPTI_ERROR_NOT_SUPPORTED;
}
SAMPLING(Disable) { return (void)p, OK; }
SAMPLING(SetConfig) {
  recovers = p->structSize == CUpti_PmSampling_SetConfig_Params_STRUCT_SIZE && p->hwBufferAppendMode;
  return OK;
}
SAMPLING(Start) {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (void)p, sampled_from = time.tv_sec * 1000000000ull + time.tv_nsec, OK;
}
SAMPLING(GetCounterDataSize) { return p->counterDataSize = sizeof(Image), OK; }
CUptiResult cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params* p) {
  return *(Image*)p->pCounterData = {0, 1}, OK;
}
SAMPLING(DecodeData) { return (void)p, ++decodes == 2 || (decodes > 2 && !recovers) ? CUPTI_ERROR_OUT_OF_MEMORY : OK; }
SAMPLING(GetCounterDataInfo) { return p->numCompletedSamples = decodes <= (recovers ? 4 : 2) ? 5 : 0, OK; }
CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params* p) {
  p->endTimestamp = sampled_from + (5 * (decodes - 1) + p->sampleIndex + 1) * 1000000;
  p->startTimestamp = decodes == 3 && p->sampleIndex == 0 ? 1 : p->endTimestamp - 1000000;
  return OK;
}
}
