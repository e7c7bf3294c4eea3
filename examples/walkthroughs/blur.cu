// Brightens and blurs an image. docs/slow-kernel.md finds out why the blur is slow.
#include <cstdio>

constexpr int SIZE = 4096;

__global__ void brighten(float* image) { image[blockIdx.x * blockDim.x + threadIdx.x] += 0.01f; }

__global__ void blur(const float* in, float* out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int column = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < 1 || column < 1 || row >= SIZE - 1 || column >= SIZE - 1) return;
  float sum = 0;
  for (int y = row - 1; y <= row + 1; y++) {
    for (int x = column - 1; x <= column + 1; x++) {
      sum += in[y * SIZE + x];
    }
  }
  out[row * SIZE + column] = sum / 9;
}

int main() {
  float *image, *blurred;
  cudaMalloc(&image, SIZE * SIZE * sizeof(float));
  cudaMalloc(&blurred, SIZE * SIZE * sizeof(float));
  cudaMemset(image, 0, SIZE * SIZE * sizeof(float));
  for (int frame = 0; frame < 100; frame++) {
    brighten<<<SIZE * SIZE / 256, 256>>>(image);
    blur<<<dim3(SIZE / 32, SIZE / 8), dim3(32, 8)>>>(image, blurred);
  }
  const cudaError_t result = cudaDeviceSynchronize();
  puts(cudaGetErrorString(result));
  return result;
}
