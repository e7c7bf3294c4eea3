// The fake CUPTI's graphs, which are chains of kernels. As in the real one, instantiating clones the nodes and then
// gives them new ids, and a handle is used again once its node is gone.
#include "graphs.h"

#include <stdlib.h>
#include <string.h>

#include "fake.h"

struct Node {
  const char* kernel;
  uint64_t id;
};

static struct Graph {
  uint32_t id, count;
  struct Node* nodes[16];
} graphs[8], *capturing, *replayed;
static uint32_t last_id;

static void add(struct Graph* graph, const char* kernel, struct Node* original) {
  struct Node* node = graph->nodes[graph->count++] = malloc(sizeof *node);
  *node = (struct Node){kernel, 0};
  tell_of_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node, NULL);
  if (original) tell_of_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, node, original);
}

int capture_launch(const char* kernel) {
  if (capturing) add(capturing, kernel, NULL);
  return capturing != NULL;
}

static void run(uint32_t correlation) {
  const uint64_t start = fake_now();
  CUpti_ActivityGraphTrace2 whole = {.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE, .contextId = 1, .streamId = 7};
  whole.start = start, whole.end = start + 1000 * replayed->count;
  whole.correlationId = correlation, whole.graphId = replayed->id;
  if (emit_if_enabled(&whole)) return;
  for (uint32_t at = 0; at < replayed->count; at++) {
    CUpti_ActivityKernel10 kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .contextId = 1, .streamId = 7};
    kernel.start = start + 1000 * at, kernel.end = kernel.start + 1000, kernel.correlationId = correlation;
    kernel.name = replayed->nodes[at]->kernel, kernel.graphId = replayed->id;
    kernel.graphNodeId = replayed->nodes[at]->id;
    emit_if_enabled(&kernel);
  }
}

static void listen(const char* verb, int slot, int source) {
#define ON(name) if (strcmp(verb, name) == 0)
#define EACH(graph) for (uint32_t at = 0; at < (graph)->count; at++)
  struct Graph *own = &graphs[slot], *other = &graphs[source];
  ON("capture") calling(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, NULL), capturing = own;
  ON("end") capturing = NULL, calling(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, NULL);
  ON("clone") EACH(other) add(own, other->nodes[at]->kernel, other->nodes[at]);
  ON("instantiate") {
    listen("clone", slot, source);
    own->id = ++last_id;
    EACH(own) own->nodes[at]->id = (uint64_t)own->id << 32 | at;
    tell_of_graph(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, NULL, NULL);
  }
  ON("update") EACH(own) {
    own->nodes[at]->kernel = other->nodes[at]->kernel;
    tell_of_graph(CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED, other->nodes[at], own->nodes[at]);
  }
  ON("replay") replayed = own, calling(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, run);
  ON("destroy") {
    EACH(own) tell_of_graph(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, own->nodes[at], NULL), free(own->nodes[at]);
    own->count = 0;
  }
}

__attribute__((constructor)) static void attach(void) { fake_graph_listener = listen; }

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) { return *id = ((struct Node*)node)->id, 0; }
CUptiResult cuptiGetGraphExecId(CUgraphExec, uint32_t* id) { return *id = replayed->id, 0; }
