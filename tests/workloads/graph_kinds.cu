// Graphs that are cloned, nested, updated, looped in and thrown away. Each kernel is captured in a range of its own
// name. usage: graph_kinds family            replays each kind three times, between the profiler's start and stop
//        graph_kinds churn THOUSANDS   after each tenth of that many thousand graphs, prints its peak memory
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void first(int* x) { x[0] += 1; }
__global__ void second(int* x) { x[1] += x[0]; }
__global__ void other(int* x) { x[2] += 1; }
__global__ void looped(cudaGraphConditionalHandle goes_on, int* x) { cudaGraphSetConditional(goes_on, ++x[3] % 2); }

constexpr size_t SPARE_BYTES = 16 << 20;
static cudaStream_t stream;
static int* x;

static void check(cudaError_t status) {
  if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), exit(1);
}

#define IN_RANGE(kernel, ...) nvtxRangePushA(#kernel), kernel<<<1, 1, 0, stream>>>(__VA_ARGS__), nvtxRangePop()

// Instantiating replaces these nodes by others.
static void transfer() {
  nvtxRangePushA("copy"), check(cudaMemcpyAsync(x + 4, x, 4, cudaMemcpyDeviceToDevice, stream)), nvtxRangePop();
  nvtxRangePushA("memset"), check(cudaMemsetAsync(x + 4, 0, SPARE_BYTES, stream)), nvtxRangePop();
}

template <typename Body>
static cudaGraph_t capture(Body body) {
  cudaGraph_t graph;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  body();
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphDestroy(graph));
  return executable;
}

static void replay(cudaGraphExec_t executable) {
  for (int left = 3; left > 0; left--) check(cudaGraphLaunch(executable, stream));
}

static cudaGraph_t loop() {
  cudaGraph_t graph, body;
  cudaGraphNode_t node;
  cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
  check(cudaGraphCreate(&graph, 0));
  check(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  params.conditional.type = cudaGraphCondTypeWhile, params.conditional.size = 1;
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params));
  check(cudaStreamBeginCaptureToGraph(stream, params.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  IN_RANGE(looped, params.conditional.handle, x);
  check(cudaStreamEndCapture(stream, &body));
  return graph;
}

static int family() {
  cudaGraph_t plain = capture([] { IN_RANGE(first, x), transfer(), IN_RANGE(second, x); }), clone, parent;
  cudaGraph_t changed = capture([] { IN_RANGE(other, x), transfer(), IN_RANGE(second, x); });
  cudaGraphNode_t children[2];
  cudaGraphExecUpdateResultInfo result;
  check(cudaGraphClone(&clone, plain));
  check(cudaGraphCreate(&parent, 0));
  check(cudaGraphAddChildGraphNode(children, parent, nullptr, 0, plain));
  check(cudaGraphAddChildGraphNode(children + 1, parent, children, 1, changed));
  const cudaGraphExec_t all[] = {instantiate(plain), instantiate(clone), instantiate(parent), instantiate(loop())};

  check(cudaProfilerStart());
  for (cudaGraphExec_t executable : all) replay(executable);
  check(cudaGraphExecUpdate(all[0], changed, &result));
  replay(all[0]);
  for (cudaGraphExec_t executable : all) check(cudaGraphExecDestroy(executable));
  int counted[4], wanted[4] = {9, 96, 6, 6};
  check(cudaStreamSynchronize(stream));
  check(cudaProfilerStop());
  check(cudaMemcpy(counted, x, sizeof counted, cudaMemcpyDeviceToHost));
  return memcmp(counted, wanted, sizeof counted) != 0;
}

static int churn(int graphs) {
  for (int made = 1; made <= graphs; made++) {
    const cudaGraphExec_t executable = instantiate(capture([] { IN_RANGE(first, x); }));
    if (made % 100 == 0) check(cudaGraphLaunch(executable, stream));
    check(cudaGraphExecDestroy(executable));
    rusage usage;
    if (made % (graphs / 10) == 0) getrusage(RUSAGE_SELF, &usage), printf("peak_kb %ld\n", usage.ru_maxrss);
  }
  check(cudaStreamSynchronize(stream));
  return 0;
}

int main(int argc, char** argv) {
  check(cudaMalloc(&x, 4 * sizeof(int) + SPARE_BYTES));
  check(cudaMemset(x, 0, 4 * sizeof(int)));
  check(cudaStreamCreate(&stream));
  return argc > 2 ? churn(1000 * atoi(argv[2])) : family();
}
