// Takes memory from the driver. The checks find each line by the comment that ends it.
//
// usage: memory_calls kinds | leak | hold | ask
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#define CHECK(call) \
  if (call) exit(3)

constexpr size_t MIB = 1 << 20;

__global__ void touch(char* bytes) { bytes[threadIdx.x] += 1; }

// All are live at once, and only the last is at the end.
void kinds() {
  void *plain, *pooled, *pitched, *pinned, *own = aligned_alloc(MIB, 32 * MIB), *kept;
  size_t pitch;
  CHECK(cudaMalloc(&plain, 2 * MIB));                    // plain
  CHECK(cudaMallocAsync(&pooled, 4 * MIB, 0));           // pooled
  CHECK(cudaMallocPitch(&pitched, &pitch, 8000, 1024));  // pitched
  CHECK(cudaMallocHost(&pinned, 16 * MIB));              // pinned
  CHECK(cudaHostRegister(own, 32 * MIB, 0));             // registered
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle handle;
  CUdeviceptr mapped;
  CHECK(cuMemCreate(&handle, 64 * MIB, &properties, 0));  // virtual
  CHECK(cuMemAddressReserve(&mapped, 64 * MIB, 0, 0, 0) || cuMemMap(mapped, 64 * MIB, 0, handle, 0));
  CHECK(cuMemRelease(handle));
  CHECK(cudaMalloc(&kept, 128 * MIB));  // kept
  touch<<<1, 32>>>((char*)kept);
  CHECK(cudaFreeAsync(pooled, 0) || cudaFree(plain) || cudaFree(pitched) || cuMemUnmap(mapped, 64 * MIB));
  CHECK(cudaFreeHost(pinned) || cudaHostUnregister(own) || cudaDeviceReset());
}

void leak() {
  for (int step = 0; step < 100; step++) {
    char *scratch, *result;
    CHECK(cudaMalloc(&scratch, 64 * MIB));
    CHECK(cudaMalloc(&result, 8 * MIB));  // leaked
    touch<<<1, 32>>>(result);
    CHECK(cudaDeviceSynchronize() || cudaFree(scratch));
  }
}

int main(int count, char** words) {
  const std::string way = count > 1 ? words[1] : "";
  if (way == "kinds") return kinds(), 0;
  if (way == "leak") return leak(), 0;
  size_t free, size;
  void* memory;
  CHECK(cudaMemGetInfo(&free, &size) || cudaMalloc(&memory, size / 10 * 6));
  puts("held"), fflush(stdout);
  if (way == "hold") getchar();
}
