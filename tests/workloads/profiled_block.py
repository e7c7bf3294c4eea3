"""Profiles three steps of a warm program, then two more, and does not wait for the GPU in either block.

usage: profiled_block.py ours FIRST SECOND | torch
Under torch it prints how often PyTorch's profiler saw each kernel of each block.
"""

import collections
import contextlib
import json
import sys
from collections.abc import Iterator

import torch

model = torch.nn.Sequential(torch.nn.Linear(4096, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 4096)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(16384, 4096, device="cuda")


def step() -> None:
    loss = model(batch).square().mean()  # in a step
    loss.backward()  # in a step
    optimizer.step()  # in a step
    optimizer.zero_grad()


@contextlib.contextmanager
def theirs() -> Iterator[None]:
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as run:
        yield
    on_gpu = [own.name for own in run.events() if own.device_type == torch.autograd.DeviceType.CUDA]
    print(json.dumps(sorted(collections.Counter(name for name in on_gpu if not name.startswith("Mem")).values())))


def block(number: int) -> contextlib.AbstractContextManager[object]:
    if sys.argv[1] == "torch":
        return theirs()
    import gpu_prof

    return gpu_prof.profile(sys.argv[2 + number])


for number, steps in enumerate([3, 2]):
    for _ in range(10):
        step()
        batch.flip(0)
    with block(number):
        for _ in range(steps):
            step()
step()
torch.cuda.synchronize()
