// More for PC sampling to find, and threads that launch while it does. Build with -lineinfo.
// usage: stall_cases causes | window | threads WINDOWS [leaves] | reset | kill
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "spin.cuh"

constexpr unsigned N = 1 << 26, THREADS = 256, BLOCKS = 4096;

__device__ unsigned thread_number() { return blockIdx.x * THREADS + threadIdx.x; }

__device__ __forceinline__ float gather(const float* in, unsigned index) {
  return __ldg(in + index * 4099u % N);  // HOT: inlined
}

__global__ void inlined(const float* in, float* out) {
  float sum = 0;
  for (unsigned i = 0; i < 16; i++) sum += gather(in, thread_number() + i * 977);  // CALLER
  out[thread_number()] = sum;
}

__device__ __noinline__ float fetch(const float* in, unsigned index) {
  return 2 * in[index * 7919u % N];  // HOT: calling
}

__global__ void calling(const float* in, float* out) {
  float sum = 0;
  for (unsigned i = 0; i < 16; i++) sum += fetch(in, thread_number() + i * 977);
  out[thread_number()] = sum;
}

__global__ void spills(float* out, int stride) {
  float table[64], sum = 0;
  for (int i = 0; i < 64; i++) table[i] = i * threadIdx.x;
  for (int i = 0; i < 256; i++) sum += table[(i * stride + threadIdx.x) % 64];  // HOT: spills
  out[thread_number()] = sum;
}

__global__ void doubles(float* out) {
  float x = threadIdx.x;
  for (int i = 0; i < 512; i++) x = x * 1.0001 + 0.5;  // HOT: doubles
  out[thread_number()] = x;
}

// Nothing is wrong with these two, so neither may be called scattered.
__global__ void streaming(const float* in, float* out) { out[thread_number()] = 2 * in[thread_number()]; }

__global__ void unrolled(const float* in, float* out) {
  float sum = 0;
  for (unsigned i = 0; i < 64; i++) sum += in[thread_number() + i * BLOCKS * THREADS];
  out[thread_number()] = sum;
}

__global__ void before() { spin_for(20 * MILLISECOND); }
__global__ void inside() { spin_for(400 * MILLISECOND); }
__global__ void unwanted() { spin_for(20 * MILLISECOND); }
__global__ void after() { spin_for(20 * MILLISECOND); }
__global__ void brief() { spin_for(50 * MICROSECOND); }

static void check(cudaError_t status) {
  if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), _exit(1);
}

static void causes() {
  float *in, *out;
  check(cudaMalloc(&in, N * sizeof(float)));
  check(cudaMalloc(&out, N * sizeof(float)));
  for (int left = 50; left > 0; left--) {
    inlined<<<BLOCKS, THREADS>>>(in, out);
    calling<<<BLOCKS, THREADS>>>(in, out);
    spills<<<BLOCKS, THREADS>>>(out, 7);
    doubles<<<BLOCKS, THREADS>>>(out);
    streaming<<<N / THREADS, THREADS>>>(in, out);
    unrolled<<<BLOCKS, THREADS>>>(in, out);
  }
}

// The window closes long before its work ends.
static void window() {
  before<<<64, THREADS>>>();
  check(cudaDeviceSynchronize());
  check(cudaProfilerStart());
  inside<<<64, THREADS>>>();
  unwanted<<<64, THREADS>>>();
  check(cudaProfilerStop());
  after<<<64, THREADS>>>();
}

template <typename Function>
static Function* from_driver(const char* name) {
  void* found;
  check(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault));
  return reinterpret_cast<Function*>(found);
}

static std::atomic<bool> is_over;
static std::atomic<int> ready;

static void launch_until_over(cudaStream_t stream) {
  for (int round = 0; !is_over; ready += round++ == 0) {
    for (int left = 16; left > 0; left--) brief<<<16, THREADS, 0, stream>>>();
    check(cudaStreamSynchronize(stream));
  }
}

// Through the driver, since the runtime's own teardown can crash a thread that launches, with no profiler there.
static void launch_until_exit(cudaStream_t stream) {
  const auto launch = from_driver<decltype(cuLaunchKernel)>("cuLaunchKernel");
  const auto wait = from_driver<decltype(cuStreamSynchronize)>("cuStreamSynchronize");
  CUfunction kernel;
  check(cudaGetFuncBySymbol(&kernel, reinterpret_cast<const void*>(brief)));
  for (int round = 0;; ready += round++ == 0) {
    for (int left = 16; left > 0; left--) launch(kernel, 16, 1, 1, THREADS, 1, 1, 0, stream, nullptr, nullptr);
    if (wait(stream) != CUDA_SUCCESS) return;
  }
}

static void threads(int windows, bool leaves) {
  const auto work = [leaves] {
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    (leaves ? launch_until_exit : launch_until_over)(stream);
  };
  std::vector<std::thread> all;
  while (all.size() < 8) all.emplace_back(work);
  while (ready < 8) usleep(1000);
  for (; windows > 0; windows--) {
    check(cudaProfilerStart());
    usleep(5000);
    check(cudaProfilerStop());
    usleep(3000);
  }
  if (leaves) exit(0);
  is_over = true;
  for (std::thread& thread : all) thread.join();
  after<<<64, THREADS>>>();
}

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "causes";
  check(cudaFree(nullptr));
  if (what == "causes") causes();
  if (what == "window") window();
  if (what == "threads") threads(argc > 2 ? atoi(argv[2]) : 1, argc > 3);
  if (what == "reset" || what == "kill") before<<<64, THREADS>>>();
  check(cudaDeviceSynchronize());
  if (what == "kill") usleep(500000), raise(SIGKILL);
  if (what == "reset") check(cudaDeviceReset()), after<<<64, THREADS>>>(), check(cudaDeviceSynchronize());
}
