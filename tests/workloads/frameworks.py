"""Seven launches of one kernel through a framework, or PyTorch in a role that a profiler must cope with.

usage: frameworks.py cupy|jax|triton|torch-profiler|profiled-graph|pool
"""

import sys

LAUNCHES = 7


def with_cupy() -> None:
    import cupy

    kernel = cupy.RawKernel('extern "C" __global__ void cupy_add(float* x) { x[threadIdx.x] += 1; }', "cupy_add")
    x = cupy.zeros(32, dtype=cupy.float32)
    for _ in range(LAUNCHES):
        kernel((1,), (32,), (x,))
    assert float(x.get()[0]) == LAUNCHES


def with_jax() -> None:
    import jax
    import numpy

    step = jax.jit(lambda x: jax.numpy.tanh(x) + 1)
    x = jax.device_put(numpy.zeros(1024, dtype=numpy.float32))
    assert jax.default_backend() == "gpu"
    for _ in range(LAUNCHES):
        x = step(x)
    x.block_until_ready()


def with_triton() -> None:
    import torch
    from triton_kernel import triton_add

    x = torch.zeros(32, device="cuda")
    for _ in range(LAUNCHES):
        triton_add[(1,)](x)
    assert x[0].item() == LAUNCHES


def add_in_torch(times: int) -> float:
    import torch

    x = torch.zeros(1, device="cuda")
    with torch.cuda.nvtx.range("adding"):
        for _ in range(times):
            x += 1
    return float(x.item())


def beside_torch_profiler() -> None:
    import torch

    add_in_torch(LAUNCHES)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        add_in_torch(LAUNCHES)
        add_in_torch(LAUNCHES)
    add_in_torch(LAUNCHES)
    print("kernels", sum("elementwise_kernel" in event.name for event in profiler.events()))


def profiling_a_graph() -> None:
    import torch

    x, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(LAUNCHES):
            x += 1
    graph.replay()
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        graph.replay()
        torch.cuda.synchronize()
    graph.replay()
    assert x.item() == 3 * LAUNCHES
    print("kernels", sum("OnSelf_add" in event.name for event in profiler.events()))


def in_a_pool() -> None:
    import multiprocessing

    import torch  # noqa: F401 (imported once, before the forks)

    pool = multiprocessing.get_context("fork").Pool(2)
    assert pool.map(add_in_torch, [LAUNCHES] * 4) == [LAUNCHES] * 4
    pool.close()
    pool.join()


ROLES = {
    "cupy": with_cupy,
    "jax": with_jax,
    "triton": with_triton,
    "torch-profiler": beside_torch_profiler,
    "profiled-graph": profiling_a_graph,
    "pool": in_a_pool,
}
ROLES[sys.argv[1]]()
