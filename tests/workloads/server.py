"""A compiled model with CUDA graphs, in a worker process.

For each number on standard input it runs that often, and answers.
"""

import multiprocessing
import sys
from multiprocessing.connection import Connection

import torch


def work(requests: Connection) -> None:
    layers = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.GELU(), torch.nn.Linear(256, 256))
    model = torch.compile(layers.cuda(), mode="reduce-overhead")
    batch = torch.randn(32, 256, device="cuda")
    with torch.no_grad():
        while times := requests.recv():
            for _ in range(times):
                torch.compiler.cudagraph_mark_step_begin()
                model(batch)
            torch.cuda.synchronize()
            requests.send("served")


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    worker = multiprocessing.get_context("spawn").Process(target=work, args=[theirs])
    worker.start()
    theirs.close()
    for line in sys.stdin:
        ours.send(int(line))
        print(ours.recv(), flush=True)
    ours.send(0)
    worker.join()
