// The counter APIs of the fake CUPTI. Every counter of a kernel comes to its number of threads, four fit a pass, and
// FAKE_CUPTI_COUNTER_ERROR is the answer to whoever wants the hardware. It samples nothing.
#include <cupti.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
// until the user loses patience and kills the program.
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

CUptiResult cuptiGetDeviceId(CUcontext, uint32_t* id) { return *id = 0, OK; }
CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) { return *id = (size_t)context, OK; }
CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params*) { return OK; }
CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* p) { return p->pChipName = "FAKE", OK; }

// A host object is the number of its metrics, and so is a config.
#define HOST(name) CUptiResult cuptiProfilerHost##name(CUpti_Profiler_Host_##name##_Params* p)
HOST(Initialize) { return p->pHostObject = (CUpti_Profiler_Host_Object*)calloc(1, sizeof(size_t)), OK; }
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

#define REFUSES(name) \
  CUptiResult cuptiPmSampling##name(void) { return hardware() ? hardware() : CUPTI_ERROR_NOT_SUPPORTED; }
REFUSES(Enable)
REFUSES(Disable)
REFUSES(SetConfig)
REFUSES(Start)
REFUSES(Stop)
REFUSES(DecodeData)
REFUSES(GetCounterDataSize)
REFUSES(CounterDataImageInitialize)
REFUSES(GetCounterDataInfo)
REFUSES(CounterDataGetSampleInfo)
}
