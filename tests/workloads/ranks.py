"""One rank of a PyTorch job. All ranks share the first GPU.

usage: ranks.py loader|killed|nccl

loader  Rank r takes 10 + r batches from a DataLoader with two forked workers, and launches one kernel for each.
killed  Each rank launches a kernel every 10 ms for 3 s. Rank 1 prints the time of each, and is killed after 2 s.
nccl    Five all-reduces of 4,000 bytes, on a communicator of this rank alone: NCCL takes no two ranks on one GPU.
"""

import os
import signal
import sys
import time

import torch

RANK = int(os.environ.get("RANK") or os.environ.get("OMPI_COMM_WORLD_RANK") or 0)


def fetch(index: int) -> int:
    with torch.cuda.nvtx.range("fetch"):
        return index


def with_loader() -> None:
    loader = torch.utils.data.DataLoader(
        range(10 + RANK), batch_size=None, num_workers=2, multiprocessing_context="fork", collate_fn=fetch
    )
    for index in loader:
        total.add_(index)
    torch.cuda.synchronize()


def until_killed() -> None:
    for step in range(300):
        total.add_(1)
        torch.cuda.synchronize()
        if RANK == 1:
            print("launched", time.monotonic(), flush=True)
            if step == 200:
                os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.01)


def with_nccl() -> None:
    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
    values = torch.empty(1000, device="cuda")
    for _ in range(5):
        # On one rank, a sum launches nothing.
        torch.distributed.all_reduce(values, torch.distributed.ReduceOp.AVG)
    torch.distributed.destroy_process_group()


# This opens the GPU before any worker is forked, and launches nothing.
total = torch.empty(1, device="cuda")
{"loader": with_loader, "killed": until_killed, "nccl": with_nccl}[sys.argv[1]]()
