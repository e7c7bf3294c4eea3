"""Two ranks of DDP, of which rank 1 also writes a log for 20 ms in each step. The fix is not to.

usage: torchrun --nproc-per-node 2 late_rank.py [fixed]
"""

import os
import time

import torch
from loop import IS_FIXED, steps
from torch import nn
from torch.cuda import nvtx

RANK = int(os.environ["RANK"])
# NCCL lets ranks share a GPU only if it takes them to be on different hosts.
os.environ.update(NCCL_HOSTID=f"rank-{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
torch.distributed.init_process_group("nccl")
model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 8)).cuda())
optimizer, data = torch.optim.SGD(model.parameters(), lr=0.01), torch.randn(4096, 256).cuda()
losses = []
for _ in steps(range(50), nvtx.range_push, nvtx.range_pop):
    loss = model(data).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
    if RANK == 1 and not IS_FIXED:
        time.sleep(0.02)
torch.distributed.destroy_process_group()
