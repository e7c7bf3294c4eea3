"""Trains with DistributedDataParallel under torchrun. docs/hung-job.md finds out why it hangs."""

import datetime
import math
import os
import queue
import threading

import torch
import torch.distributed as dist
from torch import nn

BATCHES = 123
rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
if torch.cuda.device_count() < ranks:
    # NCCL lets ranks share a GPU only if it takes them to be on different hosts.
    os.environ.update(NCCL_HOSTID=f"rank-{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
torch.cuda.set_device(rank % torch.cuda.device_count())
dist.init_process_group("nccl", timeout=datetime.timedelta(minutes=2))

network = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 1)).cuda()
model = nn.parallel.DistributedDataParallel(network)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batches: queue.Queue[torch.Tensor] = queue.Queue(maxsize=4)


def prefetch() -> None:
    for _ in range(rank, BATCHES, ranks):
        batches.put(torch.randn(64, 256))


threading.Thread(target=prefetch, daemon=True).start()
for _ in range(math.ceil(BATCHES / ranks)):
    batch = batches.get()
    loss = model(batch.cuda()).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(f"rank {rank}: loss {loss.item():.4f}")
dist.destroy_process_group()
