/* Measures one kernel as it adds to 100 and to 50 floats, through the driver's API.
 * nvcc add.c -I GPU_PROF/crates/gpu-prof-counters/include -L GPU_PROF/target/release -lgpu_prof_counters -lcuda */
#include <cuda.h>
#include <gpu_prof_counters.h>
#include <stdio.h>

/* x[threadIdx.x] += 1 */
static const char* PTX =
    ".version 7.0\n.target sm_52\n.address_size 64\n"
    ".visible .entry add(.param .u64 x) {\n"
    "  .reg .u32 %thread; .reg .u64 %at; .reg .f32 %value;\n"
    "  ld.param.u64 %at, [x]; mov.u32 %thread, %tid.x; mad.wide.u32 %at, %thread, 4, %at;\n"
    "  ld.f32 %value, [%at]; add.f32 %value, %value, 0f3F800000; st.f32 [%at], %value;\n"
    "}\n";

static int fail(const char* why) {
  fprintf(stderr, "%s\n", why);
  return 1;
}

int main(void) {
  CUcontext context;
  CUmodule module;
  CUfunction add;
  CUdeviceptr x;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuModuleLoadData(&module, PTX) || cuModuleGetFunction(&add, module, "add") || cuMemAlloc(&x, 100 * sizeof(float)))
    return fail("The GPU could not be set up.");

  const char* names[] = {"flop_count_sp", "warps_launched"};
  gpu_prof_counters* counters = gpu_prof_counters_create(names, 2, 0);
  if (!counters || gpu_prof_counters_start(counters) != 0) return fail(gpu_prof_counters_error());
  for (int turn = 0; turn < 10; turn++)
    cuLaunchKernel(add, 1, 1, 1, turn % 2 ? 50 : 100, 1, 1, 0, NULL, (void*[]){&x}, NULL);
  if (gpu_prof_counters_stop(counters) != 0) return fail(gpu_prof_counters_error());

  const gpu_prof_results* results = gpu_prof_counters_results(counters);
  for (size_t at = 0; at < results->kernel_count; at++) {
    const gpu_prof_kernel* kernel = &results->kernels[at];
    printf("%s with %u threads: %s %g\n", kernel->name, kernel->block[0], results->counters[0].name, kernel->means[0]);
  }
  gpu_prof_counters_destroy(counters);
  return 0;
}
