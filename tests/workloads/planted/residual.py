"""Jacobi's iteration in CuPy, which fetches its residual after each sweep. The fix is to fetch it every 50th time."""

import cupy
from cupy.cuda import nvtx
from loop import IS_FIXED, steps

grid = cupy.zeros((5120, 5120), "float32")
grid[0] = 1
for sweep in steps(range(300), nvtx.RangePush, nvtx.RangePop):
    inner = 0.25 * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:])
    residual = abs(inner - grid[1:-1, 1:-1]).max()
    grid[1:-1, 1:-1] = inner
    if (not IS_FIXED or sweep % 50 == 49) and float(residual) < 1e-9:
        break
