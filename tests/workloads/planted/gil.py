"""A thread beside the training loop computes in pure Python. The fix is not to start it."""

import threading

import torch
from loop import IS_FIXED, steps
from torch import nn
from torch.cuda import nvtx


def score() -> None:
    while True:
        sum(number * number % 7 for number in range(100_000))  # planted


model = nn.Sequential(nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 1000)).cuda()
optimizer, data = torch.optim.SGD(model.parameters(), lr=0.01), torch.randn(2048, 4096).cuda()
for step in steps(range(40), nvtx.range_push, nvtx.range_pop):
    model(data).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    if step == 0 and not IS_FIXED:
        threading.Thread(target=score, daemon=True).start()
torch.cuda.synchronize()
