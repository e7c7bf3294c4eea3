"""Uses memory well, or runs out of it. The checks find each line by the comment that ends it.

usage: memory_cases.py CASE
It prints a line when it has imported PyTorch, and opens the GPU when it has read one.
"""

import os
import signal
import sys
from collections.abc import Callable

import torch
from torch.cuda import nvtx

case = sys.argv[1]
if case == "expandable":
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
print("ready", flush=True)
sys.stdin.readline()
free_at_first, size = torch.cuda.mem_get_info()


def take(share: float) -> torch.Tensor:
    return torch.empty(int(share * size), dtype=torch.uint8, device="cuda")  # take


def trainer(width: int, layers: int, sequences: int) -> Callable[[], torch.Tensor]:
    layer = torch.nn.TransformerEncoderLayer(width, 16, 4 * width, batch_first=True, device="cuda")
    model = torch.nn.TransformerEncoder(layer, layers)
    optimizer = torch.optim.AdamW(model.parameters(), capturable=case == "graphs")
    batch = torch.randn(sequences, 512, width, device="cuda")

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            output = model(batch)  # forward
        loss = (output - batch).square().mean()  # loss
        loss.backward()
        optimizer.step()
        return loss

    return step


def exact() -> None:
    """Each mark has PyTorch's bytes and peak, and what the driver has given out since the context was made."""
    step = trainer(2048, 12, 32)
    if case == "graphs":
        with torch.cuda.stream(torch.cuda.Stream()):
            step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            loss = step()

        def step() -> torch.Tensor:
            graph.replay()
            return loss.detach().clone()

    for _ in range(20):
        step().item()
        taken = free_at_first - torch.cuda.mem_get_info()[0]
        nvtx.mark(f"{torch.cuda.memory_allocated()} {torch.cuda.max_memory_allocated()} {taken}")


def kept_losses() -> None:
    step = trainer(256, 2, 8)
    losses = [step() for _ in range(60)]
    print(torch.stack(losses).mean().item())


def fragmented() -> None:
    """It is killed before Python can tell of the error."""
    held = []
    for _ in range(46):
        take(0.02)
        held.append(take(0.012))
    try:
        take(0.2)
    except torch.OutOfMemoryError:
        os.kill(os.getpid(), signal.SIGKILL)


def limited() -> None:
    torch.cuda.set_per_process_memory_fraction(0.1)
    take(0.2)


def retrying() -> None:
    """No cached segment is large enough for the next buffer, and no two fit. One request is more than the GPU has."""
    step = trainer(256, 2, 8)
    try:
        take(2)
    except torch.OutOfMemoryError:
        pass
    for number in range(60):
        with nvtx.range("step"):
            if number % 10 == 5:
                take(0.6 + number / 500)
            step().item()


cases = {"kept_losses": kept_losses, "fragmented": fragmented, "limited": limited, "retrying": retrying}
(trainer(2048, 12, 2048) if case == "large_batch" else cases.get(case, exact))()
