"""Multiplies two bfloat16 matrices of 2048 by 2048, which is 2 * 2048^3 operations of the tensor cores.

usage: matmul.py [--library]   With --library, it measures that itself.
"""

import sys

import torch

matrix = torch.ones(2048, 2048, dtype=torch.bfloat16).cuda()
if "--library" in sys.argv:
    from gpu_prof_counters import Counters

    with Counters("roofline") as counters:
        product = matrix @ matrix
    print("flop_count_tensor", sum(kernel.means["flop_count_tensor"] or 0 for kernel in counters.kernels))
else:
    product = matrix @ matrix
sys.exit(0 if product[-1, -1].item() == 2048 else "result WRONG")
