// The PC sampling of the fake CUPTI. Each context loads the cubins in FAKE_CUPTI_CUBINS, which has colons between them.
// Each launch of a kernel gives those of the samples in the file FAKE_CUPTI_PC_SAMPLES that have its name. A line of
// that file has the cubin's number, the function, the offset, the reason and the count. Like the real one, it gives
// every cubin of one size the same checksum, and after an overflow, which the launch of "overflows" causes, nothing
// until it is enabled again. It aborts where the real one would deadlock.
#include "pc_sampling.h"

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "smsp__pcsamp_warps_issue_stalled_"
enum { MOST_CUBINS = 8, MOST_REASONS = 40, MOST_SAMPLES = 8192 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_ComputeCrcCallbackFunc compute_crc;
static CUpti_PCSamplingData* configured;
static CUpti_ModuleResourceData cubins[MOST_CUBINS];
static char reasons[MOST_REASONS][64];
static struct {
  char* function;
  unsigned cubin, offset, reason, count, pending;
} samples[MOST_SAMPLES];
static size_t sample_count, reason_count;
static int is_enabled, has_overflowed;
static _Atomic int launching;

static long setting(const char* name) { return getenv(name) ? atol(getenv(name)) : 0; }

static void read_samples(void) {
  FILE* file = getenv("FAKE_CUPTI_PC_SAMPLES") && !sample_count ? fopen(getenv("FAKE_CUPTI_PC_SAMPLES"), "r") : NULL;
  char function[512], reason[64];
  for (__auto_type own = samples; file && sample_count < MOST_SAMPLES; own++, sample_count++) {
    if (fscanf(file, "%u %511s %u %63s %u", &own->cubin, function, &own->offset, reason, &own->count) != 5) break;
    const int is_same = own > samples && strcmp(own[-1].function, function) == 0;
    own->function = is_same ? own[-1].function : strdup(function);
    while (own->reason < reason_count && strcmp(reasons[own->reason], reason) != 0) own->reason++;
    if (own->reason == reason_count) strcpy(reasons[reason_count++], reason);
  }
  if (file) fclose(file);
}

void load_modules(void (*tell)(CUpti_CallbackId, void*)) {
  char* paths = strdup(getenv("FAKE_CUPTI_CUBINS") ?: "");
  CUpti_ModuleResourceData* own = cubins;
  for (const char* path = strtok(paths, ":"); path; path = strtok(NULL, ":"), own++) {
    FILE* file = fopen(path, "r");
    if (!file) abort();
    char* bytes = malloc(1 << 20);
    *own = (CUpti_ModuleResourceData){.pCubin = bytes, .cubinSize = fread(bytes, 1, 1 << 20, file)};
    fclose(file), tell(CUPTI_CBID_RESOURCE_MODULE_LOADED, own);
  }
  free(paths);
}

int is_sampling(void) { return is_enabled; }

void sample_kernel(const char* name) {
  if (!sample_count) return;
  launching++;
  usleep(200);
  pthread_mutex_lock(&lock);
  has_overflowed |= strcmp(name, "overflows") == 0;
  for (size_t at = 0; is_enabled && !has_overflowed && at < sample_count; at++)
    if (strstr(samples[at].function, name)) samples[at].pending += samples[at].count;
  pthread_mutex_unlock(&lock);
  launching--;
}

static void hand_over(CUpti_PCSamplingData* data) {
  data->totalNumPcs = data->remainingNumPcs = data->totalSamples = 0;
  for (__auto_type own = samples; own < samples + sample_count && !setting("FAKE_CUPTI_IS_TAKEN"); own++) {
    if (!own->pending) continue;
    if (data->totalNumPcs == data->collectNumPcs || (data != configured && data->totalNumPcs == 100)) {
      data->remainingNumPcs++;
      continue;
    }
    CUpti_PCSamplingPCData* out = &data->pPcData[data->totalNumPcs++];
    uint64_t crc = cubins[own->cubin].cubinSize;
    if (compute_crc) compute_crc(cubins[own->cubin].pCubin, cubins[own->cubin].cubinSize, &crc);
    out->cubinCrc = crc, out->pcOffset = own->offset, out->functionName = own->function, out->stallReasonCount = 2;
    out->stallReason[0] = (CUpti_PCSamplingStallReason){2 * own->reason, own->pending};
    out->stallReason[1] = (CUpti_PCSamplingStallReason){2 * own->reason + 1, own->pending};
    data->totalSamples += own->pending, own->pending = 0;
  }
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams*) {
  read_samples();
  return is_enabled = 1, has_overflowed = 0, CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* params) {
  *params->numStallReasons = 2 * reason_count;
  return setting("FAKE_CUPTI_COUNTER_ERROR");
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* params) {
  for (size_t at = 0; at < params->numStallReasons; at++) {
    params->stallReasonIndex[at] = at;
    sprintf(params->stallReasons[at], PREFIX "%s%s", reasons[at / 2], at % 2 ? "_not_issued" : "");
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams* params) {
  for (size_t at = 0; at < params->numAttributes; at++) {
    const CUpti_PCSamplingConfigurationInfo* own = &params->pPCSamplingConfigurationInfo[at];
    if (own->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
      configured = own->attributeData.samplingDataBufferData.samplingDataBuffer;
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* params) {
  pthread_mutex_lock(&lock);
  const CUptiResult result = has_overflowed ? CUPTI_ERROR_OUT_OF_MEMORY : CUPTI_SUCCESS;
  if (!has_overflowed) hand_over(params->pcSamplingData);
  pthread_mutex_unlock(&lock);
  return result;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams*) {
  for (int left = 10; left > 0; left--, usleep(100))
    if (launching) abort();
  pthread_mutex_lock(&lock);
  if (configured) hand_over(configured);
  is_enabled = 0, configured = NULL;
  pthread_mutex_unlock(&lock);
  return setting("FAKE_CUPTI_IS_TAKEN") ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* params) { return params->cubinCrc = params->cubinSize, 0; }

CUptiResult cuptiRegisterComputeCrcCallback(CUpti_ComputeCrcCallbackFunc callback) {
  return setting("FAKE_CUPTI_KEEPS_ITS_CRC") ? CUPTI_ERROR_UNKNOWN : (compute_crc = callback, CUPTI_SUCCESS);
}
