/* A HIP program that does what its arguments say, in order. It needs no HIP header or compiler:
 *   cc hip_steps.c -L ROCM/lib -lamdhip64 -lhiprtc -lhsa-runtime64 -ldl
 *
 * step             A range `step`: a copy in, `scale` with 4, 8 and 12 blocks of 64 threads, a wait, and a copy out.
 * kernel N         `scale` with N blocks.        timed N    The same, and prints its time by HIP's own events.
 * storm N          N launches of one thread.     refused    A launch that HIP refuses.
 * stream NAME      Later launches go to a new stream with that name.
 * hang             A kernel that the null driver never ends. A real GPU does.
 * push NAME, pop, start NAME, stop, mark NAME, thread NAME, pause, resume     ROCTx
 * roctx FILE       Takes ROCTx from that library alone, as Python's ctypes would.
 * save FILE, load FILE     Keeps the compiled kernel, and takes it back.
 * fork             The child does the rest, and the parent waits for it.
 * reopen           Starts HSA and shuts it down.
 * await FILE       Waits until that file is there, for a minute at most.
 * init, sync, sleep MS, kill, _exit */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int hsa_init(void), hsa_shut_down(void), hipDeviceSynchronize(void), hipStreamCreate(void**);
int hipMalloc(void**, size_t), hipMemcpy(void*, const void*, size_t, int);
int hipEventCreate(void**), hipEventElapsedTime(float*, void*, void*);
int hipModuleLoadData(void**, const void*), hipModuleGetFunction(void**, void*, const char*);
int hipModuleLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**,
                          void**);
int hipHccModuleLaunchKernel(void*, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t, void*, void**,
                             void**, void*, void*);
int hiprtcCreateProgram(void**, const char*, const char*, int, const char**, const char**);
int hiprtcCompileProgram(void*, int, const char**), hiprtcGetCodeSize(void*, size_t*), hiprtcGetCode(void*, char*);

enum { BYTES = 1 << 20, THREADS = 64, DYNAMIC_SHARED = 128, TO_DEVICE = 1, TO_HOST = 2 };

static const char SOURCE[] =
    "__global__ void scale(float* x) {\n"
    "  __shared__ volatile float copy[64];\n"
    "  copy[threadIdx.x] = x[threadIdx.x];\n"
    "  __syncthreads();\n"
    "  x[blockIdx.x * 64 + threadIdx.x] = copy[63 - threadIdx.x] * 2;\n"
    "}\n";

static char code[BYTES], host[BYTES];
static size_t code_bytes;
static void *device, *function, *stream, *roctx_library = RTLD_DEFAULT;

#define CHECK(call) check(call, #call)
static void check(int status, const char* call) {
  if (status == 0) return;
  fprintf(stderr, "%s gave %d\n", call, status);
  exit(3);
}

static uint64_t roctx(const char* name, const void* first, const void* second) {
  uint64_t (*call)(const void*, const void*) = dlsym(roctx_library, name);
  return call ? call(first, second) : 0;
}

static void compile(void) {
  void* program;
  CHECK(hiprtcCreateProgram(&program, SOURCE, "scale.hip", 0, NULL, NULL));
  CHECK(hiprtcCompileProgram(program, 0, NULL));
  CHECK(hiprtcGetCodeSize(program, &code_bytes) || code_bytes > sizeof code);
  CHECK(hiprtcGetCode(program, code));
}

static void init(void) {
  void* module;
  if (function) return;
  CHECK(hipMalloc(&device, BYTES));
  if (!code_bytes) compile();
  CHECK(hipModuleLoadData(&module, code));
  CHECK(hipModuleGetFunction(&function, module, "_Z5scalePf"));
}

static int launch(unsigned blocks, unsigned layers, unsigned threads) {
  init();
  return hipModuleLaunchKernel(function, blocks, 1, layers, threads, 1, 1, DYNAMIC_SHARED, stream, (void*[]){&device},
                               NULL);
}

static void step(void) {
  init();
  roctx("roctxRangePushA", "step", NULL);
  CHECK(hipMemcpy(device, host, BYTES, TO_DEVICE));
  for (unsigned blocks = 4; blocks <= 12; blocks += 4) CHECK(launch(blocks, 1, THREADS));
  CHECK(hipDeviceSynchronize());
  CHECK(hipMemcpy(host, device, BYTES, TO_HOST));
  roctx("roctxRangePop", NULL, NULL);
}

static void timed(unsigned blocks) {
  void *start, *end;
  float milliseconds;
  init();
  CHECK(hipEventCreate(&start) || hipEventCreate(&end));
  CHECK(hipHccModuleLaunchKernel(function, blocks * THREADS, 1, 1, THREADS, 1, 1, 0, stream, (void*[]){&device}, NULL,
                                 start, end));
  CHECK(hipDeviceSynchronize() || hipEventElapsedTime(&milliseconds, start, end));
  printf("%.3f ms\n", milliseconds);
}

static void keep(const char* path, int saves) {
  FILE* file = fopen(path, saves ? "w" : "r");
  CHECK(!file);
  if (saves) {
    init();
    CHECK(fwrite(code, 1, code_bytes, file) != code_bytes);
  } else {
    code_bytes = fread(code, 1, sizeof code, file);
  }
  CHECK(fclose(file));
}

static void go_on_in_a_child(void) {
  int status;
  if (fork() != 0) exit(wait(&status) < 0 || status != 0);
}

static void await(const char* path) {
  for (int left = 6000; left > 0 && access(path, F_OK) != 0; left--) usleep(10000);
}

int main(int count, char** words) {
  uint64_t range = 0;
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int at = 1; at < count; at++) {
#define IS(word) (strcmp(words[at], word) == 0)
#define NEXT words[++at]
    // clang-format off
    if (IS("step")) step();
    else if (IS("init")) init();
    else if (IS("kernel")) CHECK(launch(atoi(NEXT), 1, THREADS));
    else if (IS("timed")) timed(atoi(NEXT));
    else if (IS("storm")) for (int left = atoi(NEXT); left > 0; left--) CHECK(launch(1, 1, 1));
    else if (IS("refused")) CHECK(!launch(1, 1, 1 << 20));
    else if (IS("hang")) CHECK(launch(1, 2, THREADS));
    else if (IS("sync")) CHECK(hipDeviceSynchronize());
    else if (IS("stream")) CHECK(hipStreamCreate(&stream)), roctx("roctxNameHipStream", NEXT, stream);
    else if (IS("push")) roctx("roctxRangePushA", NEXT, NULL);
    else if (IS("pop")) roctx("roctxRangePop", NULL, NULL);
    else if (IS("start")) range = roctx("roctxRangeStartA", NEXT, NULL);
    else if (IS("stop")) roctx("roctxRangeStop", (void*)range, NULL);
    else if (IS("mark")) roctx("roctxMarkA", NEXT, NULL);
    else if (IS("thread")) roctx("roctxNameOsThread", NEXT, NULL);
    else if (IS("pause")) roctx("roctxProfilerPause", NULL, NULL);
    else if (IS("resume")) roctx("roctxProfilerResume", NULL, NULL);
    else if (IS("roctx")) CHECK(!(roctx_library = dlopen(NEXT, RTLD_NOW)));
    else if (IS("save")) keep(NEXT, 1);
    else if (IS("load")) keep(NEXT, 0);
    else if (IS("fork")) go_on_in_a_child();
    else if (IS("reopen")) CHECK(hsa_init() || hsa_shut_down());
    else if (IS("await")) await(NEXT);
    else if (IS("sleep")) usleep(atoi(NEXT) * 1000);
    else if (IS("kill")) raise(SIGKILL);
    else if (IS("_exit")) _exit(0);
    else check(1, words[at]);
    // clang-format on
  }
  return 0;
}
