"""One rank of a job with a planted fault. All ranks share the first GPU.

usage: job.py nccl|gloo|mpi CASE, under torchrun or mpirun

balanced  Each step ends in an all-reduce.
late      Rank 2 also sleeps for 50 ms in each step.
graph     As late, with the all-reduce in a CUDA graph.
pipeline  Rank 0 sends each step's result to rank 1, which sends one back. Rank 1 takes 50 ms longer.
skip      In step 10, rank 2 skips the all-reduce and stands still for 40 s. It first prints "hanging".
differ    In step 10, rank 2 broadcasts where the others all-reduce.

If the variable JOB_GATE is set, each rank makes a file of that name and its number, and waits until one of
that name exists.
"""

import os
import pathlib
import sys
import time

import torch
import torch.distributed as dist

LIBRARY, CASE = sys.argv[1:]
STEPS = 40
DELAY = 0.05

if LIBRARY == "mpi":
    from mpi4py import MPI

    rank = MPI.COMM_WORLD.rank
else:
    rank = int(os.environ["RANK"])
    # NCCL lets ranks share a GPU only if it takes them to be on different hosts.
    os.environ.update(NCCL_HOSTID=f"rank-{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", GLOO_SOCKET_IFNAME="lo")
    dist.init_process_group(LIBRARY)


def all_reduce(values: torch.Tensor) -> None:
    if LIBRARY == "mpi":
        MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, values.numpy())
    else:
        dist.all_reduce(values)


def broadcast(values: torch.Tensor) -> None:
    if LIBRARY == "mpi":
        MPI.COMM_WORLD.Bcast(values.numpy())  # planted: differ
    else:
        dist.broadcast(values, 0)


def send(values: torch.Tensor, to: int) -> None:
    if LIBRARY == "mpi":
        MPI.COMM_WORLD.Send(values.numpy(), to)
    else:
        dist.send(values, to)


def receive(values: torch.Tensor, source: int) -> None:
    if LIBRARY == "mpi":
        MPI.COMM_WORLD.Recv(values.numpy(), source)
    else:
        dist.recv(values, source)


weights = torch.randn(512, 512, device="cuda")
shared = torch.zeros(4096, device="cpu" if LIBRARY == "mpi" else "cuda")
if gate := os.environ.get("JOB_GATE"):
    pathlib.Path(f"{gate}{rank}").touch()
    while not os.path.exists(gate):
        time.sleep(0.02)
if CASE == "graph":
    all_reduce(shared)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        all_reduce(shared)

for step in range(STEPS):
    with torch.cuda.nvtx.range("step"):
        if CASE == "pipeline" and rank == 1:
            receive(shared, 0)
        result = torch.relu(weights @ weights).sum().item()
        time.sleep(0.01)
        if (CASE, rank) in [("late", 2), ("graph", 2), ("pipeline", 1)]:
            time.sleep(DELAY)  # planted: late
        if (CASE, rank, step) == ("skip", 2, 10):
            print("hanging", flush=True)
            time.sleep(40)  # planted: skip
        if (CASE, rank, step) == ("differ", 2, 10):
            print("hanging", flush=True)
            broadcast(shared)
        elif CASE == "pipeline":
            send(shared, 1 - rank)
            if rank == 0:
                receive(shared, 1)
        elif CASE == "graph":
            graph.replay()
        else:
            all_reduce(shared)
        torch.cuda.synchronize()

if CASE == "graph":
    del graph
if LIBRARY != "mpi":
    dist.destroy_process_group()
