"""Kernels that are compiled as the program runs, for PC sampling. The line that holds each up is marked HOT.

usage: stall_kernels.py [triton] [cupy] [inductor]
"""

import sys

import torch
import triton
import triton.language as tl

COUNT, BLOCK = 1 << 24, 1024


@triton.jit  # type: ignore[untyped-decorator]
def gather(table: tl.tensor, out: tl.tensor, size: tl.constexpr, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    index = (at * 4099) & (size - 1)
    value = tl.load(table + index)  # HOT: gather
    tl.store(out + at, value)


@triton.jit  # type: ignore[untyped-decorator]
def row_sums(table: tl.tensor, out: tl.tensor, block: tl.constexpr) -> None:
    row = tl.load(table + tl.program_id(0) * block + tl.arange(0, block))
    total = tl.sum(row)  # CALLER
    tl.store(out + tl.program_id(0), total)


RAW = """extern "C" __global__ void NAME(const float* table, float* out) {
  const unsigned at = blockIdx.x * 256 + threadIdx.x;
  out[at] = table[at * 4099u % (1 << 26)];
}"""

table, out = torch.ones(1 << 26, device="cuda"), torch.empty(COUNT, device="cuda")
if "triton" in sys.argv:
    for _ in range(100):
        gather[(COUNT // BLOCK,)](table, out, len(table), BLOCK)
        row_sums[(len(table) // BLOCK,)](table, out, BLOCK)
if "cupy" in sys.argv:
    import cupy

    for name, options in [("with_lines", ("-lineinfo",)), ("without_lines", ())]:
        kernel = cupy.RawKernel(RAW.replace("NAME", name), name, options=options)
        for _ in range(20):
            kernel((COUNT // 256,), (256,), (cupy.asarray(table), cupy.asarray(out)))
if "inductor" in sys.argv:
    normalize = torch.compile(lambda rows: rows / rows.square().sum(1, keepdim=True))
    for _ in range(100):
        normalize(table.view(-1, 4096))
torch.cuda.synchronize()
