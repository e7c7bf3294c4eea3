// Tells NVTX what NCCL tells it, as its arguments say, and launches on the fake GPU.
#include <cuda.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fake.h"

#define FIELD(kind, label, place) {.type = NVTX_PAYLOAD_ENTRY_TYPE_##kind, .name = label, .offset = place}
#define SCHEMA(label, id, ...) schema(label, id, (nvtxPayloadSchemaEntry_t[]){__VA_ARGS__, {0}})

struct Arguments {
  uint64_t communicator;
  union {
    size_t bytes;
    int ranks;
  };
};

static nvtxDomainHandle_t domain;

static uint64_t schema(const char* name, uint64_t id, const nvtxPayloadSchemaEntry_t* fields) {
  nvtxPayloadSchemaAttr_t all = {.name = name, .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, .entries = fields};
  all.schemaId = id ? NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + id : 0;
  all.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                  NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID;
  return nvtxPayloadSchemaRegister(domain, &all);
}

static void push(const char* name, const nvtxPayloadData_t* payload) {
  nvtxEventAttributes_t event = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED, event.message.registered = nvtxDomainRegisterStringA(domain, name);
  if (payload) event.payloadType = NVTX_PAYLOAD_TYPE_EXT, event.reserved0 = 1, event.payload.ullValue = (size_t)payload;
  nvtxDomainRangePushEx(domain, &event);
}

static void launch(void) {
  push("ncclLaunchKernel", NULL);
  cuLaunchKernel((CUfunction) "ncclDevKernel_Generic", 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
  nvtxDomainRangePop(domain);
}

// Ranges of another library, whose names are in their payloads.
static void named_by_payloads(void) {
  domain = nvtxDomainCreateA("library");
  const uint64_t message = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE;
  struct {
    int number;
    const char* name;
  } pointing = {7, "pointed to"};
  uint64_t id = SCHEMA(NULL, 0, FIELD(INT, "number", 0), {.flags = message, .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING});
  nvtxRangePushPayload(domain, &(nvtxPayloadData_t){id, sizeof pointing, &pointing}, 1);
  id = SCHEMA(NULL, 0, {.flags = message, .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, .arrayOrUnionDetail = 8});
  uint64_t range = nvtxRangeStartPayload(domain, &(nvtxPayloadData_t){id, 12, "embedded cut"}, 1);
  nvtxRangeEndPayload(domain, range, NULL, 0);
  id = SCHEMA("its schema's name", 0, FIELD(INT, "number", 0));
  nvtxPayloadData_t number = {id, sizeof(int), &pointing.number};
  nvtxRangePushPayload(domain, &number, 1);
  nvtxDomainRangePop(domain);
  nvtxRangePopPayload(domain, NULL, 0);
}

// As XLA, which does not list its fields in their order.
static void product_of_xla(void) {
  domain = nvtxDomainCreateA("TSL");
  const nvtxStringHandle_t texts[] = {
      nvtxDomainRegisterStringA(domain, "c = custom-call(a, b), custom_call_target=\"__cublas$gemm\""),
      nvtxDomainRegisterStringA(domain, "\n- /src/model.py:21:19[block]\n"), nvtxDomainRegisterStringA(domain, "\n")};
  const uint64_t id =
      SCHEMA(NULL, 0, FIELD(NVTX_REGISTERED_STRING_HANDLE, "Source locations", 8),
             FIELD(NVTX_REGISTERED_STRING_HANDLE, "HLO", 0), FIELD(NVTX_REGISTERED_STRING_HANDLE, "Called HLO", 16));
  push("Thunk:#name=jit(f)/mlp/transpose,hlo_op=c#", &(nvtxPayloadData_t){id, sizeof texts, texts});
  cuLaunchKernel((CUfunction) "gemm", 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
  usleep(1000);
  nvtxDomainRangePop(domain);
}

int main(int, char** words) {
  cuInit(0);
  domain = nvtxDomainCreateA("NCCL");
  const nvtxPayloadSchemaEntry_t communicator = FIELD(UINT64, "NCCL communicator ID", 0);
  const uint64_t of_init = SCHEMA(NULL, 1, communicator, FIELD(INT, "No. of ranks", offsetof(struct Arguments, ranks)));
  const uint64_t of_call = SCHEMA(NULL, 2, communicator, FIELD(SIZE, "Message size [bytes]", 8));
  const uint64_t of_old_call = SCHEMA(NULL, 3, FIELD(SIZE, "Bytes", 0));
  int groups = 0, launches = 1;
  for (const char* word; (word = *++words);) {
#define ON(name) if (strcmp(word, name) == 0)
    ON("start") fake_happen(PROFILER_START);
    ON("kill") raise(SIGKILL);
    ON("payloads") named_by_payloads();
    ON("xla") product_of_xla();
    ON("capture") launches = 0;
    ON("(") push("ncclGroupStart", NULL), groups++, nvtxDomainRangePop(domain);
    ON(")") push("ncclGroupEnd", NULL), --groups ? (void)0 : launch(), nvtxDomainRangePop(domain);
    if (strncmp(word, "nccl", 4) != 0) continue;
    // Then a communicator, or 0 as before NCCL 2.25, and a number of bytes or of ranks.
    struct Arguments own = {atol(words[1]), {atol(words[2])}};
    words += 2;
    if (strncmp(word, "ncclComm", 8) == 0) {
      push(word, NULL);
      nvtxRangePopPayload(domain, &(nvtxPayloadData_t){of_init, sizeof own, &own}, 1);
      continue;
    }
    nvtxPayloadData_t payload = {of_call, sizeof own, &own}, old = {of_old_call, sizeof own.bytes, &own.bytes};
    push(word, own.communicator ? &payload : &old);
    if (!groups && launches) launch();
    launches = 1;
    nvtxDomainRangePop(domain);
  }
}
