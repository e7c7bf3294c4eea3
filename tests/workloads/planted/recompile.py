"""A compiled model meets one short batch, at the end of an epoch, and compiles again. The fix is to drop it."""

import torch
from loop import IS_FIXED, steps
from torch import nn
from torch.cuda import nvtx

layers = [layer for _ in range(3) for layer in (nn.Linear(2048, 2048), nn.GELU(), nn.LayerNorm(2048))]
model = nn.Sequential(*layers).cuda()
compiled, optimizer = torch.compile(model), torch.optim.AdamW(model.parameters(), fused=True)
data = torch.randn(2048, 2048).cuda()
losses = []
for step in steps(range(60), nvtx.range_push, nvtx.range_pop):
    loss = compiled(data[:700] if step == 29 and not IS_FIXED else data[:2048]).square().mean()  # planted
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
