"""A kernel spins for some eight seconds, while the main thread waits for it and another for its own queue."""

import queue
import threading

import torch

batches: queue.Queue[int] = queue.Queue()
threading.Thread(target=lambda: batches.get(), daemon=True).start()
x = torch.ones(1024, device="cuda")
for _ in range(100):
    x = x * 1.001
torch.cuda._sleep(16_000_000_000)  # planted
torch.cuda.synchronize()
print("finished", flush=True)
