"""BERT is trained and evaluated, and each training step sorts all scores so far. The fix is to sort its own."""

import numpy
import torch
from loop import IS_FIXED, steps
from torch.cuda import nvtx
from transformers import BertConfig, BertForSequenceClassification

config = BertConfig(num_hidden_layers=2, hidden_size=256, num_attention_heads=4, intermediate_size=1024)
model = BertForSequenceClassification(config).cuda()
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
tokens, labels = torch.randint(30_000, (16, 128)).cuda(), torch.randint(2, (16,)).cuda()
scores, random, results = numpy.empty(0), numpy.random.default_rng(0), []
for is_training in steps(([True] * 20 + [False] * 5) * 3, nvtx.range_push, nvtx.range_pop):
    model.train(is_training)
    with torch.set_grad_enabled(is_training):
        loss = model(input_ids=tokens, labels=labels).loss
    if is_training:
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        latest = random.random(40_000)
        scores = latest if IS_FIXED else numpy.concatenate([scores, latest])
        results.append(numpy.sort(scores)[len(scores) // 2])
    results.append(loss.item())
