"""k-means in CuPy, with a naive kernel of its own for the distances. The fix is a matrix product."""

import cupy
from cupy.cuda import nvtx
from loop import IS_FIXED, steps

SOURCE = """
extern "C" __global__ void distances(const float* points, const float* centres, float* out, int count, int width) {
    int centre = threadIdx.x;
    float sum = 0;
    for (int i = 0; i < width; i++) {
        float difference = points[blockIdx.x * width + i] - centres[centre * width + i];
        sum += difference * difference;
    }
    out[blockIdx.x * count + centre] = sum;
}
"""
POINTS, CENTRES, WIDTH = 32_768, 256, 256
kernel = cupy.RawKernel(SOURCE, "distances")
points = cupy.random.random((POINTS, WIDTH), "float32")
centres, distances = points[:CENTRES].copy(), cupy.empty((POINTS, CENTRES), "float32")
for _ in steps(range(40), nvtx.RangePush, nvtx.RangePop):
    if IS_FIXED:
        distances = (centres**2).sum(1) - 2 * points @ centres.T
    else:
        kernel((POINTS,), (CENTRES,), (points, centres, distances, cupy.int32(CENTRES), cupy.int32(WIDTH)))
    members = (distances.argmin(1)[:, None] == cupy.arange(CENTRES)).astype("float32")
    moved = members.T @ points / (members.sum(0)[:, None] + 1e-6)
    if float(abs(moved - centres).max()) < 0:
        break
    centres = moved
