"""A dataset that filters each signal as it is fetched. The fix is to filter them all beforehand."""

import numpy
import torch
from loop import IS_FIXED, steps
from torch import nn
from torch.cuda import nvtx


class Signals:
    def __init__(self) -> None:
        self.raw = numpy.random.default_rng(0).normal(size=(64, 4096)).astype("float32")
        self.ready = [self.filtered(index) for index in range(64)] if IS_FIXED else []

    def filtered(self, index: int) -> object:
        return numpy.sort(numpy.tile(self.raw[index], 30))[::30].copy()  # planted

    def __len__(self) -> int:
        return 32 * 50

    def __getitem__(self, index: int) -> object:
        return self.ready[index % 64] if IS_FIXED else self.filtered(index % 64)


model = nn.Sequential(nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 4096)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for batch in steps(torch.utils.data.DataLoader(Signals(), batch_size=32), nvtx.range_push, nvtx.range_pop):
    signals = batch.cuda()
    nn.functional.mse_loss(model(signals), signals).backward()
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
