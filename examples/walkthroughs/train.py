"""Trains a text classifier on random data. docs/slow-step.md finds out why its steps are slow."""

import torch
from torch import nn

torch.set_float32_matmul_precision("high")
layer = nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
encoder = nn.TransformerEncoder(layer, 4)
model = nn.Sequential(nn.Embedding(30_000, 512), encoder, nn.Flatten(), nn.Linear(16 * 512, 10)).cuda()
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
dataset = torch.randint(30_000, (60, 512, 16)).cuda(), torch.randint(10, (60, 512)).cuda()


def count_correct(predicted: torch.Tensor, labels: torch.Tensor) -> int:
    return sum(1 for guess, label in zip(predicted, labels, strict=True) if guess == label)


correct = 0
for tokens, labels in zip(*dataset, strict=True):
    logits = model(tokens)
    nn.functional.cross_entropy(logits, labels).backward()
    optimizer.step()
    optimizer.zero_grad()
    correct += count_correct(logits.argmax(1), labels)
print(f"{correct} correct")
