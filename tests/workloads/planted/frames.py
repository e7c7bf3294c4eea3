"""Video frames go to the GPU from ordinary memory, to be filtered. The fix is to pin that memory."""

import torch
from loop import IS_FIXED, steps
from torch.cuda import nvtx

frames = torch.rand(4, 3, 1080, 1920)
frames = frames.pin_memory() if IS_FIXED else frames
brightness = []
for _ in steps(range(50), nvtx.range_push, nvtx.range_pop):
    small = torch.nn.functional.avg_pool2d(frames.cuda(non_blocking=True), 4)
    brightness.append(small.clamp(0.1, 0.9).sqrt().mean().item())
