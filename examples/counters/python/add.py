"""Measures two CuPy kernels that add to 100 and to 50 floats. Kernels of PyTorch, JAX or Triton are measured alike.

export PYTHONPATH=GPU_PROF/crates/gpu-prof-counters/python LD_LIBRARY_PATH=GPU_PROF/target/release
"""

import cupy
from gpu_prof_counters import Counters

add_to_100 = cupy.ElementwiseKernel("", "float32 x", "x += 1", "add_to_100")
add_to_50 = cupy.ElementwiseKernel("", "float32 x", "x += 2", "add_to_50")
x = cupy.zeros(100, dtype=cupy.float32)

with Counters(["flop_count_sp", "warps_launched"]) as counters:
    for _ in range(5):
        add_to_100(x)
        add_to_50(x[:50])

for kernel in counters.kernels:
    print(f"{kernel.name}: flop_count_sp {kernel.means['flop_count_sp']}")
