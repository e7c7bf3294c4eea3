"""One small transformer's training step, run in four ways that give the GPU the same work.

usage: graphed_model.py eager|graph|compiled|reduce-overhead [--steps N] [--late] [--turns]
The steps lie in the range "measured", and between the profiler's start and stop. With --late, 500 others come first.
With --turns, it says that it is ready, and then runs them once for each line on its standard input.
"""

import argparse
import statistics
import sys
import time

import torch
from torch import Tensor, nn
from torch.cuda import nvtx
from torch.nn import functional

parser = argparse.ArgumentParser()
parser.add_argument("way", choices=["eager", "graph", "compiled", "reduce-overhead"])
parser.add_argument("--steps", type=int, default=50)
parser.add_argument("--width", type=int, default=1024)
parser.add_argument("--widening", type=int, default=4)
parser.add_argument("--layers", type=int, default=2)
parser.add_argument("--length", type=int, default=512)
parser.add_argument("--late", action="store_true")
parser.add_argument("--turns", action="store_true")
args = parser.parse_args()


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])
        self.mix, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, args.widening * width), nn.Linear(args.widening * width, width)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norms[0](x)
        heads = self.mix(normed).unflatten(-1, (3, 8, -1)).permute(2, 0, 3, 1, 4)
        seen = functional.scaled_dot_product_attention(*heads.unbind())
        x = x + self.out(seen.transpose(1, 2).flatten(2))
        normed = self.norms[1](x)
        wide = self.up(normed)
        wide = functional.gelu(wide)
        return x + self.down(wide)


torch.manual_seed(0)
model = nn.Sequential(*(Block(args.width) for _ in range(args.layers))).cuda().bfloat16()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
batch = torch.randn(8, args.length, args.width, dtype=torch.bfloat16, device="cuda")
modes = {"compiled": "default", "reduce-overhead": "reduce-overhead"}
forward = torch.compile(model, mode=modes[args.way]) if args.way in modes else model
if args.way in modes:
    from torch._inductor import config

    # Or two processes would choose different kernels, by timings that they take side by side.
    config.deterministic, config.triton.autotune_pointwise = True, False
    # Or each replay would first copy it.
    torch._dynamo.mark_static_address(batch)


def train() -> None:
    optimizer.zero_grad()
    with nvtx.range("forward"):
        output = forward(batch)
        loss = output.float().square().mean()
    loss.backward()
    with nvtx.range("optimizer"):
        optimizer.step()


graph = torch.cuda.CUDAGraph()


def step() -> float:
    start = time.perf_counter()
    with nvtx.range("step"):
        if args.way == "graph":
            graph.replay()
        else:
            train()
        torch.cuda.synchronize()
    return time.perf_counter() - start


with torch.cuda.stream(torch.cuda.Stream() if args.way == "graph" else None):
    torch.cuda.synchronize()
    for _ in range(3):
        train()
    torch.cuda.synchronize()
if args.way == "graph":
    with torch.cuda.graph(graph):
        train()
for _ in range(500 if args.late else 5):
    step()
print("ready", flush=True)
for _turn in sys.stdin if args.turns else ["once"]:
    torch.cuda.profiler.start()
    with nvtx.range("measured"):
        times = [step() for _ in range(args.steps)]
    print(f"ms_per_step {statistics.median(times) * 1e3:.4f}", flush=True)
torch.cuda.profiler.stop()
