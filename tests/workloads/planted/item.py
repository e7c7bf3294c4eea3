"""A training loop logs the norm of each gradient with `.item()`. The fix is to keep them on the GPU."""

import torch
from loop import IS_FIXED, steps
from torch import nn
from torch.cuda import nvtx

model = nn.Sequential(*[layer for _ in range(16) for layer in (nn.Linear(1024, 1024), nn.LayerNorm(1024))]).cuda()
optimizer, data = torch.optim.SGD(model.parameters(), lr=0.01), torch.randn(8192, 1024).cuda()
log = []
for _ in steps(range(60), nvtx.range_push, nvtx.range_pop):
    model(data).square().mean().backward()
    for parameter in model.parameters():
        norm = parameter.grad.norm()
        log.append(norm if IS_FIXED else norm.item())  # planted
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
