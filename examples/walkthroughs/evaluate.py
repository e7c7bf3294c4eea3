"""Evaluates a language model on random data. docs/out-of-memory.md finds out why it runs out of memory."""

import torch
from torch import nn

torch.set_float32_matmul_precision("high")
layer = nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True, device="cuda")
model = nn.Sequential(nn.Embedding(8192, 1024), nn.TransformerEncoder(layer, 6), nn.Linear(1024, 8192)).cuda().eval()


def mean_loss(batches: torch.Tensor) -> float:
    total = torch.zeros((), device="cuda")
    for tokens in batches:
        logits = model(tokens)
        total += nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
    return float(total / len(batches))


print(f"loss {mean_loss(torch.randint(8192, (100, 16, 512)).cuda()):.2f}")
