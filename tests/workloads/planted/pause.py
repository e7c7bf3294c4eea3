"""One of 5,000 steps waits for a slow disk. Nothing names the steps."""

import time

import torch
from torch import nn

model = nn.Sequential(nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 1000)).cuda()
optimizer = torch.optim.Adam(model.parameters())
data, labels = torch.randn(512, 4096).cuda(), torch.randint(1000, (512,)).cuda()
for step in range(5000):
    if step == 3500:
        time.sleep(0.3)  # planted
    loss = nn.functional.cross_entropy(model(data), labels)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    if step % 20 == 0:
        loss.item()
