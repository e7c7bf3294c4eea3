"""A training loop with a large index in memory collects garbage in every tenth step. The fix is not to."""

import gc

import torch
from loop import IS_FIXED, steps
from torch import nn
from torch.cuda import nvtx

index = [{"id": number, "tags": [number]} for number in range(200_000)]
model = nn.Sequential(nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout(), nn.Linear(4096, 1000)).cuda()
optimizer = torch.optim.Adam(model.parameters())
data, labels = torch.randn(2048, 4096).cuda(), torch.randint(1000, (2048,)).cuda()
losses = []
for step in steps(range(80), nvtx.range_push, nvtx.range_pop):
    loss = nn.functional.cross_entropy(model(data), labels)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
    if step % 10 == 5 and not IS_FIXED:
        gc.collect()  # planted
