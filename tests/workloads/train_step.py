"""A small transformer trained eagerly: bound by launches, so it shows a tracer's cost.

usage: train_step.py [--steps N] [--width W] [--slower PERCENT] [--under PROFILER [--keep FILE]] [--turns]
Prints the median and the mean step time, and for --under the seconds spent writing the trace.
Under torch, PyTorch's profiler also records the CPU, and --keep gets each operator's kernels and their microseconds.
Under stacks, it records Python's calls as well. Under history, PyTorch records its allocations with their stacks.
With --turns it does so once for each line on its standard input, so that several copies can take turns.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator

import torch
from torch.cuda import nvtx

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--width", type=int, default=256)
parser.add_argument("--slower", type=float, default=0, help="keeps the host busy for that much more of each step")
parser.add_argument("--under", choices=["kineto", "torch", "stacks", "history", "proton"])
parser.add_argument("--keep", help="where to keep Kineto's trace, or the operators' JSON")
parser.add_argument("--turns", action="store_true")
args = parser.parse_args()

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(args.width, 8, 4 * args.width, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda().bfloat16()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(8, 128, args.width, dtype=torch.bfloat16).pin_memory()


def step() -> float:
    start = time.perf_counter()
    with nvtx.range("step"):
        with nvtx.range("forward"):
            loss = model(batch.cuda(non_blocking=True)).float().square().mean()
        with nvtx.range("backward"):
            loss.backward()
        with nvtx.range("optimizer"):
            optimizer.step()
            optimizer.zero_grad()
        torch.cuda.synchronize()
        end = start + (time.perf_counter() - start) * (1 + args.slower / 100)
        while time.perf_counter() < end:
            pass
    return time.perf_counter() - start


@contextlib.contextmanager
def profiler(path: str) -> Iterator[None]:
    if args.under == "kineto":
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as run:
            yield
        run.export_chrome_trace(path)
    elif args.under == "stacks":
        with torch.profiler.profile(with_stack=True) as run:
            yield
        run.export_chrome_trace(path)
    elif args.under == "torch":
        with torch.profiler.profile() as run:
            yield
        operators: dict[str, dict[str, float]] = {}
        for event in run.events() if args.keep else []:
            for kernel in event.kernels:
                own = operators.setdefault(event.name, {})
                own[kernel.name] = own.get(kernel.name, 0) + kernel.duration
        with open(path, "w") as file:
            json.dump(operators, file)
    elif args.under == "history":
        torch.cuda.memory._record_memory_history(stacks="python")
        yield
        torch.cuda.memory._dump_snapshot(path)
        torch.cuda.memory._record_memory_history(None)
    elif args.under == "proton":
        import triton.profiler as proton

        proton.start(path)
        yield
        proton.finalize()
    else:
        yield


def measure() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with profiler(os.path.join(folder, "trace")):
            times = [step() for _ in range(args.steps)]
            stopped = time.perf_counter()
        size = sum(entry.stat().st_size for entry in os.scandir(folder))
        print(f"ms_per_step {statistics.median(times) * 1e3:.3f} mean_ms {statistics.mean(times) * 1e3:.3f}", end="")
        print(f" write_s {time.perf_counter() - stopped:.2f} bytes {size}" if args.under else "", flush=True)
        if args.keep:
            shutil.move(os.path.join(folder, "trace"), args.keep)


for _ in range(5):
    step()
for _turn in sys.stdin if args.turns else ["once"]:
    measure()
