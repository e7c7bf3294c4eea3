"""Trains a small GPT-2 of transformers.

usage: language_model.py [FILE]
With FILE, each operator runs in a range named for a number, and FILE gets Python's own traceback for each number.
"""

import contextlib
import json
import sys
import threading
import traceback
from collections.abc import Callable

import torch
from torch.cuda import nvtx
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import GPT2Config, GPT2LMHeadModel

tracebacks: list[list[str]] = []


def numbered() -> str:
    """Autograd's threads work for the main thread, so its frames follow theirs."""
    frames = [sys._getframe(1)]
    if threading.current_thread() is not threading.main_thread():
        frames.append(sys._current_frames()[threading.main_thread().ident or 0])
    walked = [own for frame in frames for own in traceback.walk_stack(frame)]
    tracebacks.append([f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in walked])
    return str(len(tracebacks) - 1)


class Numbering(TorchDispatchMode):  # type: ignore[misc]
    def __torch_dispatch__(
        self, run: Callable[..., object], _: object, args: tuple[object, ...], named: dict[str, object] | None = None
    ) -> object:
        # One line, so that the traceback has the line of the launch.
        return (nvtx.range_push(numbered()), run(*args, **(named or {})), nvtx.range_pop())[1]


model = GPT2LMHeadModel(GPT2Config(n_layer=4, n_embd=512, n_head=8)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
with Numbering() if sys.argv[1:] else contextlib.nullcontext():
    for _ in range(12):
        tokens = torch.randint(50_000, (8, 256)).cuda()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
print(loss.item())
for path in sys.argv[1:]:
    with open(path, "w") as file:
        json.dump(tracebacks, file)
